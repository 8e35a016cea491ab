"""Accepting requests. The promise, the saga and its steps commit together or not at all."""

from collections.abc import Sequence
from datetime import datetime
from enum import Enum

from django.db import IntegrityError, transaction
from django.dispatch import Signal

from refunds import cancellation
from refunds.books import Books
from refunds.compensation import accruing
from refunds.models import Cancellation, PartialRefund
from refunds.partial_refund import PARTIAL_REFUND
from refunds.requests import CancellationRequest, Conflict, PartialRefundRequest, Request
from sagas import clock
from sagas.definitions import SagaPlan
from sagas.keys import derive_key

# A new order has no row to lock yet, so the loser of a race starts again and finds the winner's.
RACES = 8

# Sent with `payments` in the transaction that accepts them, so before any refund of them goes.
payments_noted = Signal()


class Acceptance(Enum):
    NEW = "new"
    REPEAT = "repeat"


def accept(requests: Sequence[Request]) -> list[Acceptance | Conflict]:
    """One result for each request, in order. A conflict spoils no other request."""
    for _ in range(RACES - 1):
        try:
            return _accept(requests)
        except IntegrityError:
            continue
    return _accept(requests)


@transaction.atomic
def _accept(requests: Sequence[Request]) -> list[Acceptance | Conflict]:
    books = Books(requests, clock.now())
    results: list[Acceptance | Conflict] = []
    for request in requests:
        try:
            if isinstance(request, CancellationRequest):
                results.append(_cancel(request, books))
            elif isinstance(request, PartialRefundRequest):
                results.append(_refund_part(request, books))
        except Conflict as conflict:
            results.append(conflict)
    saved = books.save()
    payments_noted.send(None, payments=books.changed_payments.values())
    stages = {r.saga_id: r.stage for r in saved if isinstance(r, Cancellation) and r.stage}
    accruing.accrue_restaurants(stages, books.now)
    return results


def _cancel(request: CancellationRequest, books: Books) -> Acceptance:
    earlier = books.cancellations[request.order_id]
    # Withdrawn ones count too: a redelivery must not undo what two people decided.
    if any(not request.differences(each.request) for each in earlier):
        return Acceptance.REPEAT
    if standing := books.standing_cancellation(request.order_id):
        raise _differs(request, standing)
    books.check(request, {f"payments.{n}": each for n, each in enumerate(request.payments)})

    steps = []
    for details in request.payments:
        amount = books.remaining(details)
        payment = books.note_payment(request, details)
        paid = books.paid_by_mistake(payment)
        if details.refund_amount is not None:
            amount = min(amount, details.refund_amount - sum(paid))
        if amount > 0:
            # A withdrawn refund never went out, so its successor takes over its reference.
            reference = derive_key(request.order_id, "cancellation", len(paid), *details.identity)
            is_rest = details.refund_amount is None
            steps.append(books.promise(request, payment, amount, reference, is_rest))

    promise = {
        "currency": request.currency,
        "refund_amount": sum(step.body["amount"] for step in steps),
        "promised_at": _iso(books.now),
        "refund_due_by": _iso(books.due_by),
    }
    record = Cancellation(
        request=request.to_record(),
        cause=request.cause,
        cancelled_at=min(request.cancelled_at or books.now, books.now),
        restaurant_id=request.restaurant_id,
        food_total=request.food_total,
        courier_id=request.courier_id,
        courier_fee=request.courier_fee,
        stage=cancellation.stage_on_trust(request),
    )
    books.add(request, record, cancellation.plan(request, steps, promise, earlier))
    return Acceptance.NEW


def _refund_part(request: PartialRefundRequest, books: Books) -> Acceptance:
    if earlier := books.partial_refunds.get((request.order_id, request.request_id)):
        if request.differences(earlier.request):
            raise _differs(request, earlier)
        return Acceptance.REPEAT
    if books.standing_cancellation(request.order_id):
        raise Conflict("order_cancelled", {"order_id": "This order has been cancelled."})
    books.check(request, {"payment": request.payment})
    remaining = books.remaining(request.payment)
    if request.amount > remaining:
        raise Conflict("exceeds_payment", {"amount": f"Only {remaining} remains of this payment."})

    reference = derive_key(
        request.order_id, "refund", request.request_id, *request.payment.identity
    )
    payment = books.note_payment(request, request.payment)
    step = books.promise(request, payment, request.amount, reference)
    record = PartialRefund(request_id=request.request_id, request=request.to_record())
    books.add(request, record, SagaPlan(PARTIAL_REFUND.kind, request.order_id, [step]))
    return Acceptance.NEW


def _differs(request: Request, earlier: Cancellation | PartialRefund) -> Conflict:
    problem = "Differs from the request that was accepted."
    return Conflict("request_differs", dict.fromkeys(request.differences(earlier.request), problem))


def _iso(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")
