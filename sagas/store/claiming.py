"""Handing due steps to a worker, within each service's limits."""

import logging
import math
import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Count, OuterRef, Subquery

from sagas import clock, journal
from sagas.config import Limits, engine
from sagas.decisions import Progress, next_call
from sagas.definitions import Report, rules_of
from sagas.http import root_cause
from sagas.models import LEASED, SCHEDULED, Service, Step
from sagas.states import Call, NeedsPerson, Outcome, Reason, State, Verdict
from sagas.store import circuits
from sagas.store.writing import NO_LEASE, StepWriter

logger = logging.getLogger(__name__)

# Renewed every second, so a slow call keeps its lease. A dead worker costs five seconds, and a
# shorter lease would make a merely busy worker's sends unknown.
LEASE = timedelta(seconds=5)
# Most calls end sooner, and so are never written for a renewal.
RENEW_AFTER = timedelta(seconds=0.8)
# Per service and claim. It keeps a turn far shorter than the lease, and leaves work for others.
MAX_BATCH = 200
# Under a rate limit, calls are given evenly spaced starts up to this far ahead.
PACE_AHEAD = timedelta(seconds=0.2)


@dataclass(slots=True)
class Claim:
    """Leave to make one call. For a send, the intent is already committed."""

    step: Step
    call: Call
    claimed_at: datetime
    # The same moment on this host's monotonic clock, and the wait that keeps to the service's rate.
    claimed_tick: float
    delay: float
    number: int
    probe: bool

    def report(self, outcome: Outcome) -> Report:
        return Report(self.step, self.call, outcome, self.claimed_at, self.number, self.probe)


def claim() -> tuple[list[Claim], float]:
    """Leases due steps. Also says in how many seconds there may be more."""
    now = clock.now()
    schedule = _schedule()
    due = [name for name, ready_at in schedule.items() if ready_at <= now]
    if not due:
        return [], min(((at - now).total_seconds() for at in schedule.values()), default=math.inf)

    with transaction.atomic():
        services = Service.objects.filter(name__in=due, paused_at=None)
        locked = list(services.select_for_update(skip_locked=True))
        batch = _Batch()
        for service in locked:
            batch.fill_from(service)
        batch.writer.save()
    # Work that is due yet gave nothing is locked by another worker, or waits for a free slot.
    return batch.claims, 0 if batch.claims else 0.05


def _schedule() -> dict[str, datetime]:
    """When each service may next have work. A plain read, so that idle workers lock nothing."""
    waiting = Step.objects.filter(SCHEDULED, service=OuterRef("name")).order_by("wake_at")
    services = Service.objects.filter(paused_at=None).annotate(
        wake_at=Subquery(waiting.values("wake_at")[:1])
    )
    schedule = {}
    for name, wake_at, probe_at, next_call_at in services.values_list(
        "name", "wake_at", "probe_at", "next_call_at"
    ):
        if ready_at := probe_at or wake_at:
            schedule[name] = (
                max(ready_at, next_call_at - PACE_AHEAD / 2) if next_call_at else ready_at
            )
    return schedule


class _Batch:
    def __init__(self) -> None:
        self.tick = time.monotonic()
        self.now = clock.now()
        self.lease = {"lease_token": secrets.randbits(63), "lease_until": self.now + LEASE}
        leased = Step.objects.filter(LEASED).values_list("service").annotate(Count("pk"))
        self.in_flight: dict[str, int] = dict(leased)
        self.writer = StepWriter()
        self.claims: list[Claim] = []

    def fill_from(self, service: Service) -> None:
        limits = engine().limits(service.name)
        steps = self.due_steps(service, limits)
        for step in steps:
            call, progress = _next_call(step, self.now)
            self.writer.set(step, progress, {"calling": call, **self.lease} if call else NO_LEASE)
            if call:
                number = service.calls_started[call] = service.calls_started.get(call, 0) + 1
                delay, probe = self.take_slot(service, limits), service.circuit_is_open
                self.claims.append(Claim(step, call, self.now, self.tick, delay, number, probe))
        if steps:
            service.save(update_fields=["calls_started", "next_call_at"])

    def due_steps(self, service: Service, limits: Limits) -> list[Step]:
        in_flight = self.in_flight.get(service.name, 0)
        room = min(limits.max_in_flight - in_flight, MAX_BATCH)
        if limits.rate:
            free_time = self.now + PACE_AHEAD - max(service.next_call_at or self.now, self.now)
            room = min(room, math.ceil(free_time.total_seconds() * limits.rate))
        if room <= 0:
            return []
        if service.circuit_is_open:
            return [] if in_flight else circuits.pick_probe(service, self.now)
        due = Step.objects.filter(SCHEDULED, service=service.name, wake_at__lte=self.now)
        # A batch shares one wake-up. Without the id, PostgreSQL would put a step that has just
        # been looked up behind the rest, and its lookup would be stale when its turn came again.
        return list(due.order_by("wake_at", "pk").select_for_update(skip_locked=True)[:room])

    def take_slot(self, service: Service, limits: Limits) -> float:
        if not limits.rate:
            return 0
        slot = max(service.next_call_at or self.now, self.now)
        service.next_call_at = slot + timedelta(seconds=1 / limits.rate)
        return (slot - self.now).total_seconds()


def _next_call(step: Step, now: datetime) -> tuple[Call | None, Progress]:
    try:
        return next_call(step.progress, rules_of(step), now)
    except NeedsPerson as obstacle:
        reason, error = obstacle.reason, obstacle.error
    except Exception as bug:
        logger.exception("A step cannot be planned", extra=journal.ids_of(step))
        reason, error = Reason.BUG, root_cause(bug).partition(":")[0]
    progress = step.progress._replace(wake_at=None)
    if step.state == State.DONE:  # Only a re-check is lost.
        return None, progress
    return None, progress._replace(attention=step.attention or reason, last_error=error)


def renew(tokens: Collection[int], now: datetime) -> None:
    if tokens:
        ageing = Step.objects.filter(LEASED, lease_until__lt=now + LEASE - RENEW_AFTER)
        ageing.filter(lease_token__in=tokens).update(lease_until=now + LEASE)


def expired_leases(now: datetime) -> list[Report]:
    """The calls of workers that died or froze. Nobody knows how those ended."""
    lost = Outcome(Verdict.UNKNOWN, "worker lost", retry_now=True)
    return [
        Report(step, Call(step.calling), lost, _call_start(step, now))
        for step in Step.objects.filter(LEASED, lease_until__lt=now)[: 5 * MAX_BATCH]
    ]


def _call_start(step: Step, now: datetime) -> datetime:
    return step.sent_at if step.calling == Call.SEND and step.sent_at else now
