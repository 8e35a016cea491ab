"""The ledger's invariants. Each check yields a sentence for each breach."""

from collections.abc import Iterator

from django.db.models import F, Max, Sum
from django.db.models.functions import Abs

from refunds.compensation.accruing import COLUMNS
from refunds.compensation.models import Accrual


def over_accrued_orders() -> Iterator[str]:
    for payee, (_, base) in COLUMNS.items():
        totals = (
            Accrual.objects.filter(payee=payee)
            .values_list("cancellation__order__order_id")
            .annotate(total=Abs(Sum("amount")), limit=Max(f"cancellation__{base}"))
        )
        for order_id, total, limit in totals.filter(total__gt=F("limit")).iterator():
            yield f"{order_id}: {total} is accrued to the {payee}, on a base of {limit}"
