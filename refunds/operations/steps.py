"""Operations on any step, and on the order's and the kitchen's. Refunds have more in `money`."""

from datetime import datetime

from django.utils.translation import gettext_lazy as _

from refunds import repayments
from refunds.acts.base import Json
from refunds.cancellation import PayForFood, StopKitchen
from refunds.compensation import accruing
from refunds.models import Cancellation
from refunds.operations.base import (
    StepOperation,
    has_settled,
    may_send_unasked,
    only_a_person_can_tell,
    rules,
)
from refunds.outside import Position
from refunds.reasons import Need
from refunds.refunding import is_refund
from sagas import store
from sagas.definitions import LOCAL, registry
from sagas.models import Step
from sagas.states import UNFINISHED, Call, Outcome, Reason, State, Verdict


class Retry(StepOperation):
    name = "retry"
    label = _("Retry now")
    help = _("Tries again with fresh attempts. This never pays twice.")

    def applies(self, step: Step, now: datetime) -> bool:
        return store.can_retry(step)

    def perform(self, step: Step, params: Json, now: datetime) -> None:
        store.retry([step], now)


class Check(StepOperation):
    name = "check"
    label = _("Check with the provider")
    help = _("Looks the refund up at the provider, and sends nothing.")

    def applies(self, step: Step, now: datetime) -> bool:
        return store.can_check(step) and rules(step).guarantees.lookup

    def perform(self, step: Step, params: Json, now: datetime) -> None:
        store.check([step], now)


class ConfirmByPhone(StepOperation):
    name = "confirm_by_phone"
    label = _("Confirmed by phone")
    help = _("The kitchen has stopped. Its stage decides what the restaurant is owed.")
    asks = ("stage",)

    def applies(self, step: Step, now: datetime) -> bool:
        return step.is_open and (
            step.name == StopKitchen.name or step.attention == Need.CONFIRM_STAGE
        )

    def facts(self, step: Step) -> Json:
        # Retries go on during the phone call, and do not change what the kitchen said.
        return {"open": step.is_open}

    def perform(self, step: Step, params: Json, now: datetime) -> None:
        accruing.accrue_restaurants({step.saga_id: params["stage"]}, now)
        store.amend(step, now, state=State.SKIPPED if step.state == State.SKIPPED else State.DONE)


class CorrectStage(StepOperation):
    name = "correct_stage"
    label = _("Correct the stage")
    help = _("Adds the difference to what the restaurant is owed.")
    asks = ("stage",)

    def applies(self, step: Step, now: datetime) -> bool:
        if step.name not in (StopKitchen.name, PayForFood.name) or step.is_open:
            return False
        standing = Cancellation.objects.filter(saga=step.saga_id, withdrawn_at=None)
        return step.state in (State.DONE, State.SKIPPED) and standing.exists()

    def facts(self, step: Step) -> Json:
        return {"stage": Cancellation.objects.get(saga=step.saga_id).stage}

    def needs_approval(self, step: Step, params: Json) -> bool:
        return True

    def perform(self, step: Step, params: Json, now: datetime) -> None:
        accruing.accrue_restaurants({step.saga_id: params["stage"]}, now)


class HoldByHand(StepOperation):
    name = "hold_by_hand"
    label = _("Hold it, and see to it by hand")
    help = _("Stops all sends, so that what you do in the other system is not done twice.")

    def applies(self, step: Step, now: datetime) -> bool:
        can = rules(step)
        needs_it = can.moves_value and not can.guarantees.lookup
        return needs_it and _is_underway(step) and may_send_unasked(step)

    def perform(self, step: Step, params: Json, now: datetime) -> None:
        store.amend(step, now, attention=Need.HELD_BY_HAND)


class WasDone(StepOperation):
    name = "was_done"
    label = _("It was done")
    help = _("You have seen in the other system that it happened, or did it there yourself.")
    asks = ("reference",)

    def applies(self, step: Step, now: datetime) -> bool:
        has_its_own = is_refund(step) or step.name == StopKitchen.name or step.service == LOCAL
        could_count_twice = rules(step).moves_value and may_send_unasked(step)
        return _is_underway(step) and not (has_its_own or could_count_twice)

    def needs_approval(self, step: Step, params: Json) -> bool:
        return rules(step).moves_value

    def perform(self, step: Step, params: Json, now: datetime) -> None:
        outcome = Outcome(
            Verdict.DONE, detail=params["reference"], data={"id": params["reference"]}
        )
        store.settle(step, Call.PERSON, outcome, now)


class SendAgain(StepOperation):
    name = "send_again"
    label = _("It was not paid; send again")
    help = _("You have seen in the other system that it did not happen.")

    def applies(self, step: Step, now: datetime) -> bool:
        if step.state == State.FAILED:
            return step.attention in (Reason.REFUSED, Reason.REVERSED)
        if step.state == State.PENDING:
            return step.attention == Need.HELD_BY_HAND
        # Where a repeat is harmless, a plain retry does the same.
        return rules(step).moves_value and is_disputable(step, now)

    def needs_approval(self, step: Step, params: Json) -> bool:
        return rules(step).moves_value

    def perform(self, step: Step, params: Json, now: datetime) -> None:
        if is_refund(step):
            send_refund_again(step, now)
        else:
            store.send_again(step, now)


class GiveUp(StepOperation):
    name = "give_up"
    label = _("Give up and compensate")
    help = _("Stops trying, and goes on as if the service had refused.")

    def applies(self, step: Step, now: datetime) -> bool:
        definition = registry.get(step.kind)
        if not (definition and _is_underway(step)) or step.compensates_id or is_refund(step):
            return False
        if step.attention == Need.HELD_BY_HAND:
            return False
        if definition.in_sequence:
            return step.state == State.PENDING
        could_count_twice = step.state == State.UNKNOWN and rules(step).moves_value
        has_compensation = definition.compensation_for(step.name) is not None
        return step.state in UNFINISHED and has_compensation and not could_count_twice

    def perform(self, step: Step, params: Json, now: datetime) -> None:
        store.settle(step, Call.PERSON, Outcome(Verdict.REFUSED), now)


class OrderStands(StepOperation):
    name = "order_stands"
    label = _("Normal settlement pays for this order")
    help = _("Its accruals stay out of statements for good.")

    def applies(self, step: Step, now: datetime) -> bool:
        return step.attention == Need.ORDER_NOT_CANCELLED

    def needs_approval(self, step: Step, params: Json) -> bool:
        return True

    def perform(self, step: Step, params: Json, now: datetime) -> None:
        store.amend(step, now)


class OrderIsCancelled(OrderStands):
    name = "order_is_cancelled"
    label = _("The order is now cancelled")
    help = _("It was cancelled in the order service by hand. Its accruals go into statements.")

    def perform(self, step: Step, params: Json, now: datetime) -> None:
        Cancellation.objects.filter(saga=step.saga_id).update(accruals_held=False)
        store.amend(step, now)


def is_disputable(step: Step, now: datetime) -> bool:
    """The engine can find out no more, so a person's word that nothing happened may be taken."""
    if step.state == State.ACCEPTED:
        return step.attention == Reason.UNCONFIRMED
    if step.attention == Need.OUTSIDE_REFUND:
        return only_a_person_can_tell(step) and has_settled(step, now)
    waits_for_a_person = step.attention not in ("", Reason.BLOCKED)
    return step.state == State.UNKNOWN and waits_for_a_person and has_settled(step, now)


def send_refund_again(step: Step, now: datetime) -> None:
    """On a person's word that ours was not paid, which says nothing of someone else's."""
    repayments.write_off_pending(step, now)
    store.send_again(step, now)
    if Position.of(step).unreviewed:
        store.park(step, Need.OUTSIDE_REFUND)


def _is_underway(step: Step) -> bool:
    """Open, and not merely waiting for its turn in a sequence."""
    return step.is_open and bool(step.wake_at or step.attention)
