"""The books' invariants. Each check yields a sentence for each breach."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from refunds.models import OutsideRefund, Payment, Refund, Repayment
from refunds.requests import PaymentDetails
from sagas.audit import forgotten_steps, misfiled_sagas
from sagas.models import OPEN_STEP, Step

CHUNK = 5000


def abandoned_promises() -> Iterator[str]:
    working_on_it = Step.objects.filter(
        OPEN_STEP,
        Q(pk=OuterRef("step")) | Q(compensates=OuterRef("step")),
        saga=OuterRef("step__saga"),
    )
    owed = Refund.objects.filter(~Exists(working_on_it), paid_at=None, withdrawn_at=None)
    for order_id, amount in owed.values_list("payment__order__order_id", "amount").iterator():
        yield f"{order_id}: {amount} is promised, but not paid, in progress or in the queue"


def misstated_refunds() -> Iterator[str]:
    confirmed = Repayment.objects.filter(paid_at__isnull=False, failed_at=None)
    own = confirmed.filter(refund=OuterRef("pk")).values("refund").annotate(total=Sum("amount"))
    refunds = Refund.objects.annotate(repaid=Coalesce(Subquery(own.values("total")), 0)).filter(
        (Q(paid_at__isnull=False) & ~Q(repaid=F("amount")))
        | Q(paid_at=None, repaid__gte=F("amount"))
    )
    columns = ("payment__order__order_id", "status", "amount", "repaid")
    for order_id, status, amount, repaid in refunds.values_list(*columns).iterator():
        yield f"{order_id}: a refund of {amount} is marked {status}, and {repaid} went back"


def over_refunded_payments() -> Iterator[str]:
    """Summed here, a chunk at a time: with stale statistics, the same in SQL takes cubic time."""
    payments = Payment.objects.order_by("pk").values_list("pk", "amount", "promised")
    after = 0
    while chunk := list(payments.filter(pk__gt=after)[:CHUNK]):
        span = chunk[0][0], (after := chunk[-1][0])
        refunds = Refund.objects.filter(payment__pk__range=span)
        owed = _by_payment(refunds.filter(withdrawn_at=None))
        outside = _by_payment(OutsideRefund.objects.filter(payment__pk__range=span, failed=False))
        payment_of = dict(refunds.values_list("pk", "payment"))
        standing = Repayment.objects.filter(refund__in=payment_of, failed_at=None)
        ours, credited = Counter[int](), Counter[int]()
        for refund, method, amount in standing.values_list("refund", "method", "amount"):
            total = credited if method == Repayment.Method.SOMEONE_ELSE else ours
            total[payment_of[refund]] += amount

        for pk, charged, promised in chunk:
            if ours[pk] + outside[pk] > charged:
                yield f"{_name(pk)} of {charged} has had {ours[pk] + outside[pk]} refunded"
            if credited[pk] > outside[pk]:
                yield f"{_name(pk)} counts {credited[pk]} as paid by others, who paid {outside[pk]}"
            if promised != owed[pk] - credited[pk]:
                yield f"{_name(pk)} holds {promised} as promised, and its refunds differ"


def shrunken_promises() -> Iterator[str]:
    """A promise never changes, although the outside refund that lowered it may fail."""
    failed = OutsideRefund.objects.filter(failed=True).values("payment")
    for payment in Payment.objects.filter(pk__in=failed).iterator():
        outside = _by_payment(payment.outside_refunds.filter(failed=False))[payment.pk]
        for cancellation in payment.order.cancellations.filter(withdrawn_at=None):
            for asked in (PaymentDetails(**each) for each in cancellation.request["payments"]):
                short = payment.amount - payment.promised - max(outside, asked.already_refunded)
                is_whole = asked.identity == payment.identity and asked.refund_amount is None
                if is_whole and short > 0:
                    yield (
                        f"{_name(payment.pk)} is {short} short, since someone else's refund "
                        "failed. Withdraw the cancellation and have it sent anew"
                    )


def _by_payment(rows: QuerySet[Any]) -> Counter[int]:
    return Counter(dict(rows.values_list("payment").annotate(Sum("amount"))))


def _name(payment_pk: int) -> str:
    payment = Payment.objects.select_related("order").get(pk=payment_pk)
    return f"{payment.order.order_id}: payment {payment.payment_id}"


CHECKS: list[Callable[[], Iterator[str]]] = [
    abandoned_promises,
    misstated_refunds,
    over_refunded_payments,
    shrunken_promises,
    forgotten_steps,
    misfiled_sagas,
]


def breaches() -> Iterator[str]:
    for check in CHECKS:
        yield from check()
