"""Operations on a refund that cannot finish by itself."""

from datetime import datetime

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from refunds import repayments
from refunds.acts.base import Json
from refunds.acts.roles import APPROVE
from refunds.models import Payment, Repayment
from refunds.money import format_money
from refunds.operations.base import (
    StepOperation,
    had_no_effect,
    has_settled,
    may_send_unasked,
    only_a_person_can_tell,
    rules,
)
from refunds.operations.steps import is_disputable, send_refund_again
from refunds.outside import Position, close_after_transfer
from refunds.providers.base import RemoteRefund, RemoteStatus
from refunds.reasons import Need
from refunds.refunding import is_refund, plan_wallet_refund
from sagas import store
from sagas.definitions import StepPlan
from sagas.models import Step
from sagas.states import Call, Outcome, State, Verdict
from sagas.store import NotAllowed

# Each has a way out of its own, which no other operation may bypass.
HELD = (Need.RELEASE, Need.BANK_TRANSFER, Need.OUTSIDE_REFUND, Need.STAND_IN_FAILED)


class RefundOperation(StepOperation):
    def applies(self, step: Step, now: datetime) -> bool:
        return is_refund(step) and step.is_open and self.fits(step, now)

    def fits(self, step: Step, now: datetime) -> bool:
        raise NotImplementedError

    def lock(self, target: str) -> Step:
        step = super().lock(target)
        if is_refund(step):
            Payment.objects.select_for_update().get(pk=Position.of(step).payment.pk)
        return step

    def facts(self, step: Step) -> Json:
        if not is_refund(step):
            return super().facts(step)
        position = Position.of(step)
        return super().facts(step) | {
            "amount": position.owed,
            "currency": position.refund.currency,
            "outside_amount": position.outside,
        }

    def needs_approval(self, step: Step, params: Json) -> bool:
        return True


class Release(RefundOperation):
    name = "release"
    label = _("Release the refund")
    help = _("It is past a refund limit. Releasing it sends it.")
    permission = APPROVE

    def fits(self, step: Step, now: datetime) -> bool:
        return step.attention == Need.RELEASE

    def needs_approval(self, step: Step, params: Json) -> bool:
        return False

    def perform(self, step: Step, params: Json, now: datetime) -> None:
        send_refund_again(step, now)


class WasPaid(RefundOperation):
    name = "was_paid"
    label = _("It was paid")
    help = _("You have seen the refund at the provider, or made it there. Give its id.")
    asks = ("reference",)

    def fits(self, step: Step, now: datetime) -> bool:
        if may_send_unasked(step):  # It could be paid again while the approval waits.
            return False
        if only_a_person_can_tell(step):
            return True
        return step.attention not in HELD and not _is_covered_by_others(step)

    def perform(self, step: Step, params: Json, now: datetime) -> None:
        reference = params["reference"].strip()
        remote = RemoteRefund(
            # An accepted refund already has its id.
            id="" if step.state == State.ACCEPTED else reference,
            reference=step.key,
            amount=step.body["amount"],
            currency=step.body["currency"],
            status=RemoteStatus.SUCCEEDED,
        )
        store.settle(step, Call.PERSON, Outcome(Verdict.DONE, detail=reference, data=remote), now)


class SendRemainder(RefundOperation):
    name = "send_remainder"
    label = _("Send the remainder")
    help = _("Say how much we still owe after the other refund. Zero closes ours as paid by it.")
    asks = ("amount",)

    def fits(self, step: Step, now: datetime) -> bool:
        if step.attention in ("", Need.RELEASE, Need.BANK_TRANSFER):
            return False
        # Another amount goes under another key, so first it must be known that ours was not paid.
        if step.state in (State.ACCEPTED, State.DONE) or only_a_person_can_tell(step):
            return False
        is_affected = step.attention == Need.OUTSIDE_REFUND or Position.of(step).unreviewed > 0
        return is_affected and has_settled(step, now)

    def check(self, step: Step, params: Json, now: datetime) -> None:
        super().check(step, params, now)
        position, amount = Position.of(step), params.get("amount")
        least, most = position.least_still_owed, position.most_still_owed
        if not (isinstance(amount, int) and least <= amount <= most):
            currency = position.refund.currency
            raise NotAllowed(
                gettext("Give an amount from %(least)s to %(most)s.")
                % {"least": format_money(least, currency), "most": format_money(most, currency)}
            )

    def perform(self, step: Step, params: Json, now: datetime) -> None:
        position = Position.of(step)
        position.review(position.owed - params["amount"], "", now)
        store.send_again(step, now, step.body | {"amount": params["amount"]})
        if not params["amount"]:  # Done like any refund, so that it is looked up again later.
            store.settle(step, Call.PERSON, Outcome(Verdict.DONE), now)


class MadeGood(RefundOperation):
    name = "made_good"
    label = _("It has been made good")
    help = _("Its form shows what is missing. Pay that by hand, and give the reference.")
    asks = ("reference",)

    def fits(self, step: Step, now: datetime) -> bool:
        return step.attention == Need.STAND_IN_FAILED

    def facts(self, step: Step) -> Json:
        shortfall = {"amount": Position.of(step).shortfall} if is_refund(step) else {}
        return super().facts(step) | shortfall

    def perform(self, step: Step, params: Json, now: datetime) -> None:
        position, reference = Position.of(step), params["reference"].strip()
        outside = position.payment.outside_refunds
        # Below zero, `uncredited` is another refund's shortfall, which this does not pay.
        unseen = position.shortfall - max(position.uncredited, 0)
        if unseen > 0 and not outside.filter(provider_refund_id=reference, failed=False).exists():
            outside.update_or_create(
                provider=position.payment.provider,
                provider_refund_id=reference,
                defaults={"amount": unseen, "failed": False, "found_at": now},
            )
        Position.of(step).review(position.shortfall, reference, now)
        if step.state == State.COMPENSATED:
            close_after_transfer(step, now)
        else:
            store.settle(step, Call.PERSON, Outcome(Verdict.DONE, detail=reference), now)


class HoldForBankTransfer(RefundOperation):
    name = "hold_for_bank_transfer"
    label = _("Pay by bank transfer")
    help = _("Stops all sends, so that the transfer is the only payment. Then make the transfer.")

    def fits(self, step: Step, now: datetime) -> bool:
        return _may_pay_another_way(step)

    def needs_approval(self, step: Step, params: Json) -> bool:
        return False

    def perform(self, step: Step, params: Json, now: datetime) -> None:
        store.park(step, Need.BANK_TRANSFER)
        _look_for_other_refunds(step, now)


class NotPaidHold(RefundOperation):
    name = "not_paid_hold"
    label = _("It was not paid; pay by bank transfer")
    help = _("You have seen at the provider that nothing was paid. Stops all sends.")

    def fits(self, step: Step, now: datetime) -> bool:
        return is_disputable(step, now) and not Position.of(step).unreviewed

    def perform(self, step: Step, params: Json, now: datetime) -> None:
        send_refund_again(step, now)
        store.park(step, Need.BANK_TRANSFER)


class RecordBankTransfer(RefundOperation):
    name = "record_bank_transfer"
    label = _("Record the bank transfer")
    help = _("The transfer has been made. Give the bank's reference.")
    asks = ("reference",)

    def fits(self, step: Step, now: datetime) -> bool:
        return step.attention == Need.BANK_TRANSFER

    def perform(self, step: Step, params: Json, now: datetime) -> None:
        refund, _, owed, _ = Position.of(step)
        method = Repayment.Method.BANK_TRANSFER
        repayments.add_paid(refund, method, owed, params["reference"].strip(), now)
        close_after_transfer(step, now)


class ReleaseHold(RefundOperation):
    name = "release_hold"
    label = _("No transfer was made; go back to the provider")
    help = _("Lifts the hold, and sends the refund through the provider.")

    def fits(self, step: Step, now: datetime) -> bool:
        return step.attention == Need.BANK_TRANSFER

    def perform(self, step: Step, params: Json, now: datetime) -> None:
        send_refund_again(step, now)


class RefundToWallet(RefundOperation):
    name = "refund_to_wallet"
    label = _("Refund to the wallet")
    help = _("Only with the customer's consent. Record how and when they gave it.")
    asks = ("consent",)

    def fits(self, step: Step, now: datetime) -> bool:
        return _may_pay_another_way(step) and self.plan(step) is not None

    def plan(self, step: Step) -> StepPlan | None:
        if step.compensates_id:
            return None
        return plan_wallet_refund(step, Position.of(step).payment.order.customer_id)

    def while_it_waits(self, step: Step, now: datetime) -> None:
        _look_for_other_refunds(step, now)

    def perform(self, step: Step, params: Json, now: datetime) -> None:
        plan = self.plan(step)
        assert plan, "checked under the same lock"
        store.compensate_with(step, plan, now)


def _may_pay_another_way(step: Step) -> bool:
    is_held = step.attention in (*HELD, Need.HELD_BY_HAND)
    return had_no_effect(step) and not (is_held or Position.of(step).unreviewed)


def _is_covered_by_others(step: Step) -> bool:
    """The refund that a person sees may be the outside one, which `SendRemainder` accounts for."""
    return step.state != State.ACCEPTED and Position.of(step).unreviewed > 0


def _look_for_other_refunds(step: Step, now: datetime) -> None:
    """None has been looked for since it was parked. Nothing waits: the provider may be down."""
    if rules(step).guarantees.lookup and not step.progress.wants_sending:
        store.look_once(step, now)
