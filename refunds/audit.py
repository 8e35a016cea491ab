"""The books' invariants. Each check yields a sentence for each breach."""

from collections.abc import Callable, Iterator
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from refunds.compensation.audit import over_accrued_orders
from refunds.models import OutsideRefund, Payment, Refund, Repayment
from refunds.models.payments import BY_SOMEONE_ELSE
from sagas.audit import forgotten_steps, misfiled_sagas
from sagas.models import OPEN_STEP, Step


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
    refunds = Refund.objects.annotate(repaid=_total(confirmed, "refund")).filter(
        (Q(paid_at__isnull=False) & ~Q(repaid=F("amount")))
        | Q(paid_at=None, repaid__gte=F("amount"))
    )
    columns = ("payment__order__order_id", "status", "amount", "repaid")
    for order_id, status, amount, repaid in refunds.values_list(*columns).iterator():
        yield f"{order_id}: a refund of {amount} is marked {status}, and {repaid} went back"


def over_refunded_payments() -> Iterator[str]:
    standing = Repayment.objects.filter(failed_at=None)
    payments = Payment.objects.annotate(
        ours=_total(standing.exclude(BY_SOMEONE_ELSE), "refund__payment"),
        credited=_total(standing.filter(BY_SOMEONE_ELSE), "refund__payment"),
        outside=_total(OutsideRefund.objects.filter(failed=False), "payment"),
        owed=_total(Refund.objects.filter(withdrawn_at=None), "payment"),
    )
    suspect = payments.filter(
        Q(amount__lt=F("ours") + F("outside"))
        | Q(credited__gt=F("outside"))
        | ~Q(promised=F("owed") - F("credited"))
    )
    for each in suspect.select_related("order").iterator():
        name = f"{each.order.order_id}: payment {each.payment_id}"
        if each.ours + each.outside > each.amount:
            yield f"{name} of {each.amount} has had {each.ours + each.outside} refunded"
        if each.credited > each.outside:
            yield f"{name} counts {each.credited} as paid by others, who paid {each.outside}"
        if each.promised != each.owed - each.credited:
            yield f"{name} holds {each.promised} as promised, which its refunds do not add up to"


def _total(rows: QuerySet[Any], owner: str) -> Coalesce:
    own = rows.filter(**{owner: OuterRef("pk")}).values(owner)
    return Coalesce(Subquery(own.annotate(total=Sum("amount")).values("total")), 0)


CHECKS: list[Callable[[], Iterator[str]]] = [
    abandoned_promises,
    misstated_refunds,
    over_refunded_payments,
    over_accrued_orders,
    forgotten_steps,
    misfiled_sagas,
]


def breaches() -> Iterator[str]:
    for check in CHECKS:
        yield from check()
