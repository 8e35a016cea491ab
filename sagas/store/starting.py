"""New sagas and steps."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction

from sagas import journal, wakeups
from sagas.definitions import SagaPlan, StepPlan, registry
from sagas.models import Saga, Service, Step
from sagas.signals import announce_closed
from sagas.states import SagaState, State


def start(plans: Sequence[SagaPlan], now: datetime) -> list[tuple[Saga, list[Step]]]:
    """Stores sagas in the caller's transaction: they exist exactly if that commits."""
    started = [_build(plan, now) for plan in plans]
    Saga.objects.bulk_create(saga for saga, _ in started)
    for saga, steps in started:
        for step in steps:
            step.saga_id = saga.pk
    add_steps([step for _, steps in started for step in steps])
    announce_closed([saga for saga, _ in started if saga.closed_at], now)
    transaction.on_commit(lambda: journal.started([saga for saga, _ in started]))
    return started


def _build(plan: SagaPlan, now: datetime) -> tuple[Saga, list[Step]]:
    steps = [build_step(step, plan.kind, now) for step in plan.steps]
    if registry[plan.kind].in_sequence:
        for later in [step for step in steps if step.state == State.PENDING][1:]:
            later.wake_at = None
    saga = Saga(kind=plan.kind, subject=plan.subject, started_at=now)
    if not any(step.is_open for step in steps):
        saga.state, saga.closed_at = SagaState.COMPLETED, now
    return saga, steps


def build_step(plan: StepPlan, kind: str, now: datetime, compensates: Step | None = None) -> Step:
    return Step(
        saga_id=compensates.saga_id if compensates else 0,
        compensates_id=compensates.pk if compensates else None,
        kind=kind,
        name=plan.name,
        service=plan.service,
        key=plan.key,
        key_serial=plan.key_serial,
        body=plan.body,
        state=State.SKIPPED if plan.skipped else State.PENDING,
        attention=plan.attention,
        wake_at=None if plan.skipped or plan.attention else now,
        overdue_at=now + timedelta(seconds=plan.overdue_after) if plan.overdue_after else None,
        budget_from=now,
    )


def add_steps(steps: Sequence[Step]) -> None:
    if not steps:
        return
    # Workers find work through these rows. Reading first keeps intake clear of their locks.
    names = {step.service for step in steps if step.state == State.PENDING}
    names -= set(Service.objects.filter(name__in=names).values_list("name", flat=True))
    Service.objects.bulk_create(
        [Service(name=name) for name in sorted(names)], ignore_conflicts=True
    )
    Step.objects.bulk_create(steps)
    wakeups.announce()
