"""What all operations on a single step share."""

from datetime import datetime
from typing import ClassVar

from django.utils.functional import Promise
from django.utils.translation import gettext as _

from refunds.acts.base import Json, Operation
from refunds.models import Stage
from sagas import store
from sagas.decisions import Rules, settled_at
from sagas.definitions import rules_of, rules_without_calls
from sagas.models import Step
from sagas.states import NO_EFFECT, OUTAGE_REASONS, Call, NeedsPerson, Reason, State
from sagas.store import NotAllowed


class StepOperation(Operation[Step]):
    help: ClassVar[str | Promise]
    # The params that it needs, among "stage", "reference", "amount" and "consent".
    asks: ClassVar[tuple[str, ...]] = ()

    def applies(self, step: Step, now: datetime) -> bool:
        raise NotImplementedError

    def lock(self, target: str) -> Step:
        [step] = store.lock([int(target)])
        return step

    def subject(self, step: Step) -> tuple[str, int]:
        return step.saga.subject, step.saga_id

    def facts(self, step: Step) -> Json:
        return {"state": step.state, "attention": step.attention, "attempts": step.attempts}

    def check(self, step: Step, params: Json, now: datetime) -> None:
        if step.calling == Call.SEND:
            raise NotAllowed(_("A call is in flight. Wait a few seconds for its outcome."))
        if not self.applies(step, now):
            raise NotAllowed(_("That is not safe for this step as it now stands."))
        if "stage" in self.asks and params.get("stage") not in Stage.values:
            raise NotAllowed(_("Choose the kitchen's stage."))
        if "reference" in self.asks and not 0 < len(params.get("reference", "").strip()) <= 200:
            raise NotAllowed(_("Give the reference, in up to 200 characters."))
        if "consent" in self.asks and not params.get("consent"):
            raise NotAllowed(_("Record the customer's consent."))


def rules(step: Step) -> Rules:
    try:
        return rules_of(step)
    except NeedsPerson:
        return rules_without_calls(step)


def had_no_effect(step: Step) -> bool:
    return step.is_open and step.state in NO_EFFECT


def has_settled(step: Step, now: datetime) -> bool:
    """False while an unknown send could still land unseen, so that nobody can vouch for it."""
    return step.state != State.UNKNOWN or now >= (settled_at(step.progress, rules(step)) or now)


def may_send_unasked(step: Step) -> bool:
    """Then doing it by hand would race with the engine, unless a lookup would see that first."""
    if step.state not in (State.PENDING, State.UNKNOWN):
        return False
    resumes = step.attention in OUTAGE_REASONS and not rules(step).guarantees.lookup
    return resumes or step.attention in ("", Reason.BLOCKED)


def only_a_person_can_tell(step: Step) -> bool:
    return step.state == State.UNKNOWN and not rules(step).guarantees.lookup
