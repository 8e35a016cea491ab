"""Where an order stands, over all of its sagas."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import BooleanField, ExpressionWrapper, F

from refunds.cancellation import CANCELLATION
from refunds.compensation.models import Accrual
from refunds.models import Order, Refund, Repayment
from refunds.partial_refund import PARTIAL_REFUND
from sagas.models import Saga, Step, is_stuck
from sagas.states import UNFINISHED, Call, SagaState, State

ORDER_SAGAS = (CANCELLATION.kind, PARTIAL_REFUND.kind)


@dataclass(frozen=True)
class CustomerView:
    """All that a customer may be shown. Trouble with a step never reaches it."""

    cancelled: bool
    currency: str
    refund_amount: int
    refund_status: str
    promised_at: datetime | None
    refund_due_by: datetime | None


@dataclass(frozen=True)
class OrderStatus:
    order_id: str
    state: str
    customer: CustomerView
    steps: list[dict[str, Any]]
    refunds: list[dict[str, Any]]
    accruals: list[Accrual]


def order_status(order: Order, now: datetime) -> OrderStatus:
    sagas = list(
        Saga.objects.filter(subject=order.order_id, kind__in=ORDER_SAGAS)
        .annotate(stuck=ExpressionWrapper(is_stuck(now), BooleanField()))
        .annotate(withdrawn_at=F("cancellation__withdrawn_at"))
        .order_by("pk")
    )
    # In this order, so that whatever is shown as finished has its effects shown too.
    steps = list(Step.objects.filter(saga__in=[saga.pk for saga in sagas]).order_by("pk"))
    refunds = list(
        Refund.objects.filter(payment__order=order).select_related("payment").order_by("pk")
    )
    live = Repayment.objects.filter(refund__in=refunds, failed_at=None).order_by("pk")
    provider_ids = dict(live.values_list("refund", "provider_refund_id"))

    if any(saga.stuck for saga in sagas):
        state = "stuck"
    elif any(saga.state == SagaState.RUNNING for saga in sagas):
        state = "running"
    else:
        state = sagas[-1].state
    cancelled = any(s.kind == CANCELLATION.kind and not s.withdrawn_at for s in sagas)
    return OrderStatus(
        order.order_id,
        state,
        customer_view(order, cancelled, refunds),
        [_step(step) for step in steps],
        [_refund(refund, provider_ids.get(refund.pk)) for refund in refunds],
        list(Accrual.objects.filter(cancellation__order=order).order_by("pk")),
    )


def customer_view(order: Order, cancelled: bool, refunds: list[Refund]) -> CustomerView:
    standing = [refund for refund in refunds if not refund.withdrawn_at]
    if not standing:
        return CustomerView(cancelled, order.currency, 0, "none", None, None)
    latest = max(standing, key=lambda refund: refund.promised_at)
    return CustomerView(
        cancelled,
        order.currency,
        refund_amount=sum(refund.amount for refund in standing),
        refund_status="paid" if all(refund.paid_at for refund in standing) else "promised",
        promised_at=latest.promised_at,
        refund_due_by=latest.due_by,
    )


def _step(step: Step) -> dict[str, Any]:
    running = step.calling == Call.SEND or step.state == State.ACCEPTED
    return {
        "name": step.name,
        "service": step.service,
        "state": "running" if running else step.state,
        "attempts": step.attempts,
        "next_wake_at": step.wake_at if step.state in UNFINISHED and not step.calling else None,
        "last_error": step.last_error or None,
        "needs_person": step.attention or None,
    }


def _refund(refund: Refund, provider_refund_id: str | None) -> dict[str, Any]:
    return {
        "provider": refund.payment.provider,
        "payment_id": refund.payment.payment_id,
        "reference": refund.reference,
        "amount": refund.amount,
        "status": refund.status,
        "provider_refund_id": provider_refund_id or None,
    }
