"""What people and providers' notices may do to steps.

Each function takes steps from `lock`, in the caller's transaction. Whether an act is wise, and
who may do it, is the application's business; these keep the engine's own invariants.
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _

from sagas import wakeups
from sagas.decisions import Progress, resumed
from sagas.definitions import Report, StepPlan, rules_without_calls
from sagas.models import Saga, Service, Step
from sagas.states import NO_EFFECT, UNFINISHED, Call, Outcome, Reason, SagaState, State, Verdict
from sagas.store.advancing import advance, close_finished
from sagas.store.recording import conclude
from sagas.store.starting import add_steps, build_step
from sagas.store.writing import StepWriter, write

# Where trying again is all that is needed, once the cause has been seen to.
RETRYABLE = (
    "",
    Reason.OUT_OF_ATTEMPTS,
    Reason.OUT_OF_TIME,
    Reason.SETUP,
    Reason.NOT_CONFIGURED,
    Reason.BUG,
    Reason.BLOCKED,
)


class NotAllowed(Exception):
    """The step's present state rules this out. The message is for a person."""


def lock(step_ids: Collection[int]) -> list[Step]:
    """The steps as they are now, with their sagas locked until the transaction ends."""
    steps = Step.objects.filter(pk__in=step_ids).order_by("pk")
    sagas = Saga.objects.filter(pk__in=steps.values("saga")).order_by("pk")
    list(sagas.select_for_update().values_list("pk"))
    return list(steps.select_for_update())


def lock_saga(saga_id: int) -> list[Step]:
    """All steps of a saga. None can be added once it is locked."""
    Saga.objects.select_for_update().get(pk=saga_id)
    return list(Step.objects.filter(saga=saga_id).order_by("pk").select_for_update())


def can_retry(step: Step) -> bool:
    # A step with neither a wake-up nor a reason is waiting for its turn in a sequence.
    return (
        step.state in (State.PENDING, State.UNKNOWN)
        and step.attention in RETRYABLE
        and not step.calling
        and bool(step.wake_at or step.attention)
    )


def can_check(step: Step) -> bool:
    """True where waking the step cannot lead to a send."""
    return (
        step.state in (State.UNKNOWN, State.ACCEPTED, State.DONE)
        and not step.calling
        and not step.progress.wants_sending
    )


def retry(steps: Sequence[Step], now: datetime) -> list[Step]:
    """Makes steps due with a fresh budget, and returns those for which that applies.

    It cannot act twice: a send after an unknown outcome still needs a live key or a lookup.
    """
    return restart([step for step in steps if can_retry(step)], now)


def restart(steps: list[Step], now: datetime) -> list[Step]:
    """As `retry`, whatever reason the steps were parked for."""
    for step in steps:
        _require_no_send(step)
    _wake([(step, _restarted(step, now)) for step in steps])
    _probe_now({step.service for step in steps}, now)
    return steps


def check(steps: Sequence[Step], now: datetime) -> list[Step]:
    """Has steps looked up now, and returns those for which that applies. Sends nothing."""
    chosen = [step for step in steps if can_check(step)]
    _wake([(step, step.progress._replace(wake_at=now)) for step in chosen])
    return chosen


def look_once(step: Step, now: datetime) -> None:
    """Has a parked step looked up, which would otherwise wait for its next send."""
    assert not step.progress.wants_sending
    _wake([(step, step.progress._replace(wake_at=now))])


def send_again(step: Step, now: datetime, body: dict[str, Any] | None = None) -> None:
    """Takes a person's word that the step has had no effect, and sends it, with `body` if given."""
    _require_no_send(step)
    if not step.is_open or step.state not in (*UNFINISHED, State.FAILED):
        raise NotAllowed(_("This step is finished."))
    # The old key stays wherever it can: should the person be wrong, it may still prevent a repeat.
    new_body = body is not None and body != step.body
    key_spent = step.key_spent or (step.key_used_at is not None and new_body)
    progress = _restarted(step, now)._replace(
        state=State.PENDING, key_spent=key_spent or step.state == State.ACCEPTED, finished_at=None
    )
    _wake([(step, progress)])
    if body is not None:
        step.body = body
        step.save(update_fields=["body"])


def park(step: Step, reason: str) -> None:
    """Stops all sends of a step that is known to have had no effect."""
    _require_no_effect(step)
    write(step, step.progress._replace(attention=reason, wake_at=None))


def settle(step: Step, call: Call, outcome: Outcome, now: datetime) -> None:
    """Records an outcome that came from a notice or a person instead of a worker."""
    _require_no_send(step)
    done_after_all = step.is_open and outcome.verdict == Verdict.DONE
    if step.state not in (*UNFINISHED, State.DONE) and not done_after_all:
        raise NotAllowed(_("This step is finished."))
    conclude([Report(step, call, outcome, now)], now)
    wakeups.announce()


def amend(step: Step, now: datetime, *, state: str | None = None, attention: str = "") -> None:
    """Sets a step's state and reason outright, for what was settled outside the saga."""
    _require_no_send(step)
    progress = step.progress._replace(state=state or step.state, attention=attention, wake_at=None)
    write(step, progress._replace(finished_at=step.finished_at or now))
    advance([(step, None)], now)
    wakeups.announce()


def compensate_with(step: Step, plan: StepPlan, now: datetime) -> None:
    """Gives up a step that is known to have had no effect, and starts `plan` in its place."""
    _require_no_effect(step)
    write(step, step.progress._replace(state=State.FAILED, attention="", wake_at=None))
    add_steps([build_step(plan, step.kind, now, compensates=step)])


def withdraw(steps: Sequence[Step], now: datetime) -> None:
    """Stops one whole saga. What is done stays done."""
    for step in steps:
        _require_no_send(step)
        if step.state in (State.UNKNOWN, State.ACCEPTED) and rules_without_calls(step).moves_value:
            raise NotAllowed(_("A call may have gone through. Settle its outcome first."))
    writer = StepWriter()
    for step in steps:
        state = State.SKIPPED if step.state in UNFINISHED else step.state
        wake_at = step.wake_at if state == State.DONE else None
        writer.set(step, step.progress._replace(state=state, attention="", wake_at=wake_at))
    writer.save()
    saga = Saga.objects.filter(pk=steps[0].saga_id)
    saga.update(state=SagaState.RUNNING, closed_at=None)
    close_finished([steps[0].saga_id], SagaState.WITHDRAWN, now)


def pause(service: str, now: datetime) -> bool:
    """Stops new calls to a service. False if it was paused already."""
    Service.objects.get_or_create(name=service)
    return bool(Service.objects.filter(name=service, paused_at=None).update(paused_at=now))


def unpause(service: str, now: datetime) -> bool:
    """Lets calls go on, and probes at once if the circuit is open. False if it was not paused."""
    _probe_now({service}, now)
    wakeups.announce()
    return bool(
        Service.objects.filter(name=service, paused_at__isnull=False).update(paused_at=None)
    )


def _probe_now(services: Collection[str], now: datetime) -> None:
    """People act when they know that a service is back, which its circuit has yet to find out."""
    down = Service.objects.filter(name__in=services, failing_since__isnull=False)
    Service.objects.filter(pk__in=down.select_for_update(skip_locked=True)).update(probe_at=now)


def _restarted(step: Step, now: datetime) -> Progress:
    return resumed(step.progress, now)._replace(budget_from=now)


def _wake(changes: Sequence[tuple[Step, Progress]]) -> None:
    writer = StepWriter()
    for step, progress in changes:
        writer.set(step, progress)
    writer.save()
    wakeups.announce()


def _require_no_send(step: Step) -> None:
    if step.calling == Call.SEND:
        raise NotAllowed(_("A call is in flight. Wait a few seconds for its outcome."))


def _require_no_effect(step: Step) -> None:
    _require_no_send(step)
    if not step.is_open:
        raise NotAllowed(_("This step is finished."))
    if step.state not in NO_EFFECT:
        raise NotAllowed(_("A call may have gone through. Settle its outcome first."))
