"""Turning outcomes into steps, attempts and the application's records, in one transaction."""

import logging
import re
from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from datetime import datetime

from django.db import InterfaceError, InternalError, OperationalError, transaction

from sagas import clock, journal
from sagas.config import engine
from sagas.decisions import decide
from sagas.definitions import Action, Report, action_of, rules_of, rules_without_calls
from sagas.http import root_cause
from sagas.models import Attempt, Saga, Step
from sagas.states import NeedsPerson, Outcome, Reason, Verdict
from sagas.store import circuits
from sagas.store.advancing import advance
from sagas.store.writing import StepWriter

logger = logging.getLogger(__name__)

# Errors of the database rather than of a step's code. The same batch is worth another try.
# PostgreSQL ends a transaction that stood idle for too long with an `InternalError`.
DATABASE_TROUBLE = (OperationalError, InterfaceError, InternalError)

UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def record(reports: Sequence[Report]) -> list[Report]:
    """Records workers' outcomes, and returns those that must be offered again."""
    try:
        return _record(reports)
    except DATABASE_TROUBLE as trouble:
        logger.warning("Outcomes wait for the database: %s", trouble)
        return list(reports)
    except Exception as bug:
        if len(reports) > 1:
            half = len(reports) // 2
            return record(reports[:half]) + record(reports[half:])
        logger.exception("A step cannot be recorded", extra=journal.ids_of(reports[0].step))
        return _record([replace(reports[0], outcome=outcome_of_bug(bug), number=None)], bare=True)


def outcome_of_bug(bug: Exception) -> Outcome:
    # The call may have been made before the code failed.
    return Outcome(Verdict.UNKNOWN, type(bug).__name__, root_cause(bug), attention=Reason.BUG)


def _record(reports: Sequence[Report], bare: bool = False) -> list[Report]:
    with transaction.atomic():
        # Two workers that finish a saga's last two steps take turns, so that one of them closes it.
        # Skipping what is locked means that a frozen host holds up only its own sagas.
        sagas = Saga.objects.filter(pk__in={report.step.saga_id for report in reports})
        ours = set(sagas.select_for_update(skip_locked=True).values_list("pk", flat=True))
        steps = Step.objects.filter(pk__in=[r.step.pk for r in reports if r.step.saga_id in ours])
        tokens = dict(steps.order_by("pk").select_for_update().values_list("pk", "lease_token"))
        now = clock.now()

        held, late, deferred = [], [], []
        for report in reports:
            if report.step.pk not in tokens:
                deferred.append(report)
            elif tokens[report.step.pk] == report.step.lease_token:
                # A copy, so that a rollback leaves the caller's report fit for another try.
                held.append(replace(report, step=copy(report.step)))
                tokens[report.step.pk] = None
            elif report.number:
                late.append(_attempt(report, now, late=True))
        Attempt.objects.bulk_create(late)
        conclude(held, now, bare)
    try:
        circuits.observe(held, now)
        journal.recorded(held)
    except DATABASE_TROUBLE as trouble:
        logger.warning("A circuit missed some calls: %s", trouble)
    return deferred


def conclude(reports: Sequence[Report], now: datetime, bare: bool = False) -> None:
    """Applies outcomes to locked steps. `bare` leaves out the application's code."""
    by_action: dict[Action, list[Report]] = defaultdict(list)
    if not bare:
        for report in reports:
            by_action[action_of(report.step)].append(report)
    for action, own in by_action.items():
        action.interpret(own, now)

    writer, changed = StepWriter(), []
    for report in reports:
        step, was = report.step, (report.step.state, report.step.attention)
        outcome = report.outcome = _fit_to_store(report.outcome)
        try:
            rules = rules_without_calls(step) if bare else rules_of(step)
        except NeedsPerson:
            rules = rules_without_calls(step)
        progress = decide(
            step.progress, report.call, outcome, rules, report.started_at, now, report.probe
        )
        if bare:
            progress = progress._replace(attention=Reason.BUG, wake_at=None)
        writer.set(step, progress)
        if (step.state, step.attention) != was:
            changed.append(report)
    writer.save()
    Attempt.objects.bulk_create([_attempt(report, now) for report in reports])

    for action, own in by_action.items():
        action.apply(own, now)
    advance([(report.step, report.outcome) for report in changed], now)


def _attempt(report: Report, now: datetime, late: bool = False) -> Attempt:
    outcome = _fit_to_store(report.outcome) if late else report.outcome
    return Attempt(
        step_id=report.step.pk,
        call=report.call,
        verdict=outcome.verdict,
        error=outcome.error,
        detail=outcome.detail,
        started_at=report.started_at,
        recorded_at=now,
        late=late,
    )


def _fit_to_store(outcome: Outcome) -> Outcome:
    if not (outcome.error or outcome.detail):
        return outcome
    return replace(outcome, error=_clean(outcome.error)[:200], detail=_clean(outcome.detail)[:1000])


def _clean(text: str) -> str:
    for secret in engine().secrets:
        text = text.replace(secret, "[secret]")
    return UNSTORABLE.sub("\ufffd", text)
