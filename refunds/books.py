"""Intake's working copy of the orders and payments that a batch of requests is about.

It is read under lock in a few queries, changed in memory, and saved in a few more.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, TypeVar

from django.db.models import Model, Sum

from refunds.brake import Brake
from refunds.config import business
from refunds.models import Cancellation, Order, OutsideRefund, PartialRefund, Payment, Refund
from refunds.outside import CREDITS
from refunds.reasons import Need
from refunds.refunding import plan_refund
from refunds.requests import Conflict, PaymentDetails, Request
from sagas import store
from sagas.definitions import SagaPlan, StepPlan

Record = Cancellation | PartialRefund
Row = TypeVar("Row", bound=Model)


class Books:
    def __init__(self, requests: Sequence[Request], now: datetime) -> None:
        self.now = now
        self.due_by = now + timedelta(seconds=business().refunds.due_within)

        orders = Order.objects.filter(order_id__in={request.order_id for request in requests})
        locked = orders.order_by("pk").select_for_update(no_key=True)
        self.orders = {order.order_id: order for order in locked}
        known = [order.pk for order in self.orders.values()]
        self.cancellations: dict[str, list[Cancellation]] = defaultdict(list)
        for each in Cancellation.objects.filter(order__in=known):
            self.cancellations[each.request["order_id"]].append(each)
        self.partial_refunds = {
            (each.request["order_id"], each.request_id): each
            for each in PartialRefund.objects.filter(order__in=known)
        }

        ids = {details.payment_id for request in requests for details in request.payments}
        payments = Payment.objects.filter(payment_id__in=ids).select_related("order").order_by("pk")
        self.payments = {each.identity: each for each in payments.select_for_update(of=["self"])}
        known = [payment.pk for payment in self.payments.values()]
        outside = OutsideRefund.objects.filter(payment__in=known, failed=False)
        self.found_outside = dict(outside.values_list("payment").annotate(Sum("amount")))
        credits = CREDITS.filter(refund__payment__in=known)
        self.credited = dict(credits.values_list("refund__payment").annotate(Sum("amount")))
        self.cancellation_refunds: dict[int, list[Refund]] = defaultdict(list)
        earlier = Refund.objects.filter(payment__in=known, step__kind="cancellation")
        for refund in earlier.select_related("step").order_by("pk"):
            self.cancellation_refunds[refund.payment_id].append(refund)

        self.brake = Brake({request.currency for request in requests}, now)
        self.changed_orders: dict[str, Order] = {}
        self.changed_payments: dict[tuple[str, str], Payment] = {}
        self.refunds: dict[str, tuple[Payment, Refund]] = {}
        self.accepted: list[tuple[Order, Record, SagaPlan]] = []

    # Questions. None of them changes anything, so a refused request leaves no trace.

    def standing_cancellation(self, order_id: str) -> Cancellation | None:
        return next((each for each in self.cancellations[order_id] if not each.withdrawn_at), None)

    def check(self, request: Request, payments: dict[str, PaymentDetails]) -> None:
        """Raises `Conflict` if the request contradicts an earlier one. Keys are field names."""
        order = self.orders.get(request.order_id)
        if order and order.currency != request.currency and self._has_promises(order):
            raise Conflict("order_differs", {"currency": f"This order is in {order.currency}."})
        for field, details in payments.items():
            if (payment := self.payments.get(details.identity)) is None:
                continue
            # A withdrawn request binds only as far as money has gone back under it.
            bound = not payment.correctable or (
                payment.promised and payment.order.currency != request.currency
            )
            if bound and payment.order.order_id != request.order_id:
                problem = {f"{field}.payment_id": "This payment belongs to another order."}
                raise Conflict("payment_of_another_order", problem)
            if (bound and details.amount != payment.amount) or details.amount < payment.promised:
                problem = {f"{field}.amount": f"An earlier request gave {payment.amount}."}
                raise Conflict("payment_differs", problem)
            if payment.promised and payment.captured != details.captured:
                problem = {f"{field}.captured": "An earlier request said otherwise."}
                raise Conflict("payment_differs", problem)

    def _has_promises(self, order: Order) -> bool:
        standing = Refund.objects.filter(payment__order=order.pk, withdrawn_at=None)
        return order.order_id in self.changed_orders or standing.exists()

    def remaining(self, details: PaymentDetails) -> int:
        """What is neither refunded nor promised."""
        taken = details.already_refunded
        if payment := self.payments.get(details.identity):
            outside = max(payment.accounted_outside, self.found_outside.get(payment.pk, 0))
            # A refund that stood in for ours is owed again if it fails, so it frees nothing.
            taken = payment.promised + max(taken, outside, self.credited.get(payment.pk, 0))
        return max(details.amount - taken, 0)

    def paid_by_mistake(self, payment: Payment) -> list[int]:
        """The refunds that went out before their cancellations were withdrawn."""
        return [
            each.amount for each in self.cancellation_refunds[payment.pk] if not each.withdrawn_at
        ]

    # Entries

    def note_payment(self, request: Request, details: PaymentDetails) -> Payment:
        payment = self.payments.get(details.identity) or Payment(
            provider=details.provider, payment_id=details.payment_id
        )
        payment.order, payment.correctable = self._order(request), False
        payment.amount, payment.captured = details.amount, details.captured
        payment.label = details.label or payment.label
        declared = max(payment.accounted_outside, details.already_refunded)
        payment.accounted_outside = min(declared, payment.amount - payment.promised)
        self.payments[details.identity] = self.changed_payments[details.identity] = payment
        return payment

    def promise(
        self, request: Request, payment: Payment, amount: int, reference: str, is_rest: bool = False
    ) -> StepPlan:
        """`is_rest` says that the amount is what all other refunds have left of the payment."""
        payment.promised += amount
        found = self.found_outside.get(payment.pk, 0)
        allowed_for = max(payment.accounted_outside, found if is_rest else 0)
        refund = Refund(
            reference=reference,
            amount=amount,
            currency=request.currency,
            promised_at=self.now,
            due_by=self.due_by,
            outside_not_ours=max(allowed_for - self.credited.get(payment.pk, 0), 0),
        )
        self.refunds[reference] = payment, refund
        plan = plan_refund(request, payment, amount, reference)
        if found > payment.accounted_outside:
            plan.attention = Need.OUTSIDE_REFUND
        for earlier in self.cancellation_refunds[payment.pk]:
            if (step := earlier.step).key == reference:  # Withdrawn, perhaps after some sends.
                used_up = step.key_spent or bool(step.key_used_at and step.body != plan.body)
                plan.key_serial = step.key_serial + used_up
        return plan

    def add(self, request: Request, record: Record, plan: SagaPlan) -> None:
        refunds = [step for step in plan.steps if step.key in self.refunds]
        if not self.brake.lets_through(sum(s.body["amount"] for s in refunds), request.currency):
            for step in refunds:
                step.attention = step.attention or Need.RELEASE
        if isinstance(record, Cancellation):
            self.cancellations[request.order_id].append(record)
        else:
            self.partial_refunds[request.order_id, record.request_id] = record
        self.accepted.append((self._order(request), record, plan))

    def _order(self, request: Request) -> Order:
        order = self.orders.get(request.order_id) or Order(order_id=request.order_id)
        order.currency = request.currency
        order.customer_id = request.customer_id or order.customer_id
        order.customer_phone = request.customer_phone or order.customer_phone
        self.orders[request.order_id] = self.changed_orders[request.order_id] = order
        return order

    def save(self) -> list[Record]:
        _save(Order, self.changed_orders)
        _save(Payment, self.changed_payments)
        started = store.start([plan for _, _, plan in self.accepted], self.now)
        for (order, record, _), (saga, steps) in zip(self.accepted, started, strict=True):
            record.order_id, record.saga_id = order.pk, saga.pk
            for step in steps:
                if step.key in self.refunds:
                    payment, refund = self.refunds[step.key]
                    refund.payment_id, refund.step_id = payment.pk, step.pk
        records = [record for _, record, _ in self.accepted]
        Cancellation.objects.bulk_create(r for r in records if isinstance(r, Cancellation))
        PartialRefund.objects.bulk_create(r for r in records if isinstance(r, PartialRefund))
        Refund.objects.bulk_create(refund for _, refund in self.refunds.values())
        return records


def _save(model: type[Row], rows: Mapping[Any, Row]) -> None:
    for row in rows.values():
        if row.pk:
            row.save()
    # In one order everywhere, so that two overlapping batches cannot deadlock on the unique index.
    model._default_manager.bulk_create(rows[key] for key in sorted(rows) if not rows[key].pk)
