"""What a step's new state means for the rest of its saga. The sagas are locked."""

from collections.abc import Collection, Sequence
from datetime import datetime

from sagas.definitions import Definition, registry
from sagas.models import OPEN_STEP, Saga, Step
from sagas.signals import announce_closed
from sagas.states import Outcome, Reason, SagaState, State
from sagas.store.starting import add_steps, build_step
from sagas.store.writing import write

MADE_GOOD = (State.DONE, State.COMPENSATED)


def advance(changes: Sequence[tuple[Step, Outcome | None]], now: datetime) -> None:
    """Starts compensations and next steps, then closes or reopens the sagas."""
    in_sequence = {}
    for step, outcome in changes:
        definition = registry.get(step.kind)
        if step.compensates_id and step.state in MADE_GOOD and not step.attention:
            Step.objects.filter(pk=step.compensates_id).update(
                state=State.COMPENSATED, attention="", wake_at=None
            )
        if definition and definition.in_sequence:
            in_sequence[step.saga_id] = definition
        if definition and step.state == State.FAILED and not step.attention and outcome:
            _answer_refusal(definition, step, outcome, now)
    undone = {pk for pk, definition in in_sequence.items() if _take_turn(definition, pk, now)}

    if troubled := {step.saga_id for step, _ in changes if step.attention}:
        Saga.objects.filter(pk__in=troubled, closed_at__isnull=False).update(
            state=SagaState.RUNNING, closed_at=None
        )
    finishing = {step.saga_id for step, _ in changes if not step.is_open}
    close_finished(finishing - undone, SagaState.COMPLETED, now)
    close_finished(finishing & undone, SagaState.UNDONE, now)


def _answer_refusal(definition: Definition, step: Step, outcome: Outcome, now: datetime) -> None:
    if definition.in_sequence and not step.compensates_id:
        return
    compensation = definition.compensation_for(step.name)
    if compensation and (plan := compensation.plan(step, outcome)):
        add_steps([build_step(plan, step.kind, now, compensates=step)])
    else:
        write(step, step.progress._replace(attention=Reason.REFUSED))


def _take_turn(definition: Definition, saga_id: int, now: datetime) -> bool:
    """Wakes the next step, or after a refusal the next undo. True if the saga goes backward."""
    steps = list(Step.objects.filter(saga=saga_id).order_by("pk").select_for_update())
    backward = any(step.state == State.FAILED for step in steps)
    waiting = [
        step
        for step in steps
        if step.state == State.PENDING and not (step.wake_at or step.attention)
    ]
    if any(step.is_open and step not in waiting for step in steps):
        return backward
    if not backward:
        if waiting:
            write(waiting[0], waiting[0].progress._replace(wake_at=now, budget_from=now))
        return False

    for step in waiting:
        write(step, step.progress._replace(state=State.SKIPPED))
    for step in reversed(steps):
        undo = definition.compensation_for(step.name) if step.state == State.DONE else None
        if undo and (plan := undo.plan(step, None)):
            add_steps([build_step(plan, step.kind, now, compensates=step)])
            break
    return True


def close_finished(saga_ids: Collection[int], state: SagaState, now: datetime) -> None:
    if not saga_ids:
        return
    # By ids alone. With statistics from before a storm, a join could walk all the open work.
    busy = Step.objects.filter(OPEN_STEP, saga__in=saga_ids).values_list("saga", flat=True)
    idle = Saga.objects.filter(pk__in=set(saga_ids) - set(busy))
    finished = [saga for saga in idle if not saga.closed_at]
    Saga.objects.filter(pk__in=[saga.pk for saga in finished]).update(state=state, closed_at=now)
    for saga in finished:
        saga.state, saga.closed_at = state, now
    announce_closed(finished, now)
