"""Opening, probing and closing each service's circuit."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from django.db import transaction
from django.db.models import F, Q

from sagas import circuit, wakeups
from sagas.config import engine
from sagas.decisions import resumed
from sagas.definitions import Report
from sagas.models import NEEDS_PERSON, SCHEDULED, Service, Step
from sagas.states import FAILURES, OUTAGE_REASONS, Call, State, Verdict
from sagas.store.writing import StepWriter, write

logger = logging.getLogger(__name__)


def pick_probe(service: Service, now: datetime) -> list[Step]:
    """The step whose last failure is oldest, so that one bad order cannot hold the circuit open."""
    if service.probe_at and service.probe_at > now:
        return []
    due = SCHEDULED & Q(wake_at__lte=now)
    candidates = Step.objects.filter(due | _parked_by_outage(service), service=service.name)
    step = (
        candidates.filter(lease_token=None)
        .order_by(F("failed_at").asc(nulls_first=True), "pk")
        .select_for_update(skip_locked=True)
        .first()
    )
    if step is None:
        # Nothing to try with. Look again soon, so that the next order does not wait for long.
        service.probe_at = now + timedelta(seconds=min(engine().circuit.probe_every, 1))
        service.save(update_fields=["probe_at"])
        return []
    if step.attention in OUTAGE_REASONS:
        write(step, resumed(step.progress, now))
    return [step]


def _parked_by_outage(service: Service) -> Q:
    return NEEDS_PERSON & Q(attention__in=OUTAGE_REASONS, failed_at__gte=service.failing_since)


def observe(reports: Sequence[Report], now: datetime) -> None:
    """Updates the circuits from recorded calls, in a transaction of its own."""
    by_service = defaultdict(list)
    for report in reports:
        if report.number and (report.probe or report.outcome.verdict in FAILURES):
            by_service[report.step.service].append(report)
    for name, calls in by_service.items():
        with transaction.atomic():
            service = Service.objects.select_for_update().get(name=name)
            if not service.circuit_is_open:
                _count_failures(service, calls, now)
            elif probe := next((call for call in calls if call.probe), None):
                _judge_probe(service, probe, now)
            service.save()


def _count_failures(service: Service, reports: Sequence[Report], now: datetime) -> None:
    config = engine().circuit
    for call in (Call.SEND, Call.LOOK):
        known = [circuit.Failure(*stored) for stored in service.failures.get(call, [])]
        new = [
            circuit.Failure(
                report.number,
                report.started_at.timestamp(),
                report.step.saga_id if _may_be_its_own_fault(report) else None,
            )
            for report in reports
            if report.number and report.call == call and report.outcome.verdict in FAILURES
        ]
        failures = service.failures[call] = circuit.remember(known + new, config)
        if began := circuit.outage_start(failures, config):
            logger.warning("Circuit opened", extra={"service": service.name})
            service.failing_since, service.failing_call = datetime.fromtimestamp(began, UTC), call
            service.probe_at = now + timedelta(seconds=circuit.probe_delay(0, config))


def _may_be_its_own_fault(report: Report) -> bool:
    # An old payment may have dropped out of the provider's lookups.
    return report.outcome.verdict == Verdict.BROKEN or report.step.state == State.DONE


def _judge_probe(service: Service, probe: Report, now: datetime) -> None:
    if probe.outcome.verdict in FAILURES:
        service.failed_probes += 1
        delay = circuit.probe_delay(service.failed_probes, engine().circuit)
        service.probe_at = now + timedelta(seconds=max(delay, probe.outcome.retry_after))
    elif probe.call == Call.SEND or service.failing_call == Call.LOOK:
        _close(service, now)
    # Otherwise a lookup worked while it is sends that fail. The probe stays due: its send is next.


def _close(service: Service, now: datetime) -> None:
    logger.warning("Circuit closed", extra={"service": service.name})
    parked = Step.objects.filter(_parked_by_outage(service), service=service.name)
    writer = StepWriter()
    for step in parked.exclude(calling=Call.SEND).order_by("pk").select_for_update():
        writer.set(step, resumed(step.progress, now))
    writer.save()
    service.failing_since = service.probe_at = None
    service.failing_call, service.failed_probes, service.failures = "", 0, {}
    wakeups.announce()
