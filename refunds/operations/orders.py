"""Operations on whole orders: refunding part of one, and withdrawing mistaken cancellations."""

from collections.abc import Iterable
from datetime import datetime

from django.db import transaction
from django.db.models import F, Q
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from refunds import intake
from refunds.acts.base import Json, Operation
from refunds.compensation import accruing
from refunds.models import Cancellation, Order, Payment, Refund, Repayment
from refunds.money import format_money
from refunds.reasons import Need
from refunds.requests import Conflict, PartialRefundRequest, PaymentDetails
from sagas import store
from sagas.definitions import LOCAL
from sagas.models import Step
from sagas.states import State
from sagas.store import NotAllowed

MAX_WITHDRAWALS = 500
# One that is withdrawn already opens again if a refund that had gone out comes back.
WITHDRAWABLE = Q(withdrawn_at=None) | Q(saga__closed_at=None)


class RefundPart(Operation[Payment]):
    """The target is a payment's row id, and `params["amount"]` is in minor units."""

    name = "refund_part"
    label = _("Refund part of the order")

    def lock(self, target: str) -> Payment:
        payments = Payment.objects.filter(pk=int(target))
        _lock_orders(payments.values_list("order", flat=True))
        return payments.select_for_update().get()

    def subject(self, payment: Payment) -> tuple[str, None]:
        return payment.order.order_id, None

    def facts(self, payment: Payment) -> Json:
        return {"remaining_amount": _remaining(payment), "currency": payment.order.currency}

    def needs_approval(self, payment: Payment, params: Json) -> bool:
        return True

    def check(self, payment: Payment, params: Json, now: datetime) -> None:
        if payment.order.cancellations.filter(withdrawn_at=None).exists() or not payment.captured:
            raise NotAllowed(gettext("This order is cancelled, or was never charged."))
        amount, remaining = params.get("amount"), _remaining(payment)
        if not (isinstance(amount, int) and 0 < amount <= remaining):
            most = format_money(remaining, payment.order.currency)
            raise NotAllowed(gettext("Give an amount above zero, up to %(most)s.") % {"most": most})

    def perform(self, payment: Payment, params: Json, now: datetime) -> Json:
        request = PartialRefundRequest(
            order_id=payment.order.order_id,
            request_id=f"staff {now.isoformat()} {payment.pk} {payment.promised}",
            currency=payment.order.currency,
            amount=params["amount"],
            payments=(PaymentDetails(payment.provider, payment.payment_id, payment.amount),),
        )
        if isinstance(fate := intake.accept([request])[0], Conflict):
            raise NotAllowed(str(fate))
        return {"request_id": request.request_id}


class Withdraw(Operation[str]):
    """Takes `params["sagas"]`; the target only names the selection.

    The result has `withdrawn`, each with the steps that had `gone_out`, and `refused`, with why.
    """

    name = "withdraw"
    label = _("Withdraw mistaken cancellations")

    def lock(self, target: str) -> str:
        return target

    def needs_approval(self, selection: str, params: Json) -> bool:
        return True

    def check(self, selection: str, params: Json, now: datetime) -> None:
        if not 0 < len(params.get("sagas", ())) <= MAX_WITHDRAWALS:
            most = {"most": MAX_WITHDRAWALS}
            raise NotAllowed(gettext("Choose from 1 to %(most)s cancellations.") % most)

    def perform(self, selection: str, params: Json, now: datetime) -> Json:
        chosen = Cancellation.objects.filter(WITHDRAWABLE, saga__in=params["sagas"])
        _lock_orders(chosen.values_list("order", flat=True))
        withdrawn, refused = [], []
        for cancellation in chosen.order_by("saga"):
            entry = {"saga": cancellation.saga_id, "order_id": str(cancellation)}
            try:
                withdrawn.append(entry | {"gone_out": _withdraw(cancellation, now)})
            except NotAllowed as why:
                refused.append(entry | {"why": str(why)})
        return {"withdrawn": withdrawn, "refused": refused}


@transaction.atomic
def _withdraw(cancellation: Cancellation, now: datetime) -> list[str]:
    steps = store.lock_saga(cancellation.saga_id)
    if cancellation.order.cancellations.filter(pk__gt=cancellation.pk, withdrawn_at=None).exists():
        raise NotAllowed(gettext("The order has been cancelled anew, and counts on this refund."))
    unpaid = Refund.objects.filter(step__in=steps, paid_at=None, withdrawn_at=None)
    partly_paid = Repayment.objects.filter(refund__in=unpaid, failed_at=None, paid_at__isnull=False)
    held = any(step.attention in (Need.BANK_TRANSFER, Need.HELD_BY_HAND) for step in steps)
    if held or partly_paid.exists():
        raise NotAllowed(gettext("Its refund is being paid another way. Settle that first."))
    gone_out = [step.name for step in steps if _has_gone_out(step)]
    store.withdraw(steps, now)
    for step in steps:
        if step.state == State.DONE and unpaid.filter(step=step).exists():
            store.amend(step, now, state=State.SKIPPED)  # Its stand-in failed: no more rechecks.

    for payment_id, amount in unpaid.order_by("payment").values_list("payment", "amount"):
        Payment.objects.filter(pk=payment_id).update(promised=F("promised") - amount)
    unpaid.update(status=Refund.Status.WITHDRAWN, withdrawn_at=now)
    _forget_what_it_said(cancellation.order)
    accruing.reverse_all(cancellation, now)
    cancellation.withdrawn_at = cancellation.withdrawn_at or now
    cancellation.save(update_fields=["withdrawn_at"])
    return gone_out


def _forget_what_it_said(order: Order) -> None:
    """Of the order's payments. A mistaken `already_refunded` would lower the next refund."""
    standing = [PaymentDetails(**each.request["payment"]) for each in order.partial_refunds.all()]
    for payment in order.payments.order_by("pk").select_for_update():
        declared = [each.already_refunded for each in standing if each.identity == payment.identity]
        payment.accounted_outside = min(payment.accounted_outside, max(declared, default=0))
        payment.correctable = not declared
        payment.save()


def _has_gone_out(step: Step) -> bool:
    return step.service != LOCAL and step.state in (State.DONE, State.UNKNOWN, State.COMPENSATED)


def _lock_orders(ids: Iterable[int]) -> None:
    list(Order.objects.filter(pk__in=ids).order_by("pk").select_for_update(no_key=True))


def _remaining(payment: Payment) -> int:
    return payment.amount - payment.promised - payment.accounted_outside
