"""Support's one box. Every way of finding an order is an exact match on an index."""

import re
from typing import Any

from django.db.models import F, QuerySet

from refunds.models import Order, Payment, Refund, Repayment
from refunds.search_keys import id_key, phone_key

MOST_RESULTS = 50
# As a sum, or PostgreSQL may walk the primary key backwards instead of using the search key.
LATEST_FIRST = (F("pk") + 0).desc()
PHONE = re.compile(r"\+?[0-9().]{7,}")


def lookups(text: str) -> list[QuerySet[Any, int]]:
    """A query for each thing that the text could be. Each gives orders' primary keys."""
    if not (key := id_key(text)):
        return []
    ways: list[tuple[QuerySet[Any], str]] = [
        (Order.objects.filter(order_key=key), "pk"),
        (Order.objects.filter(customer_key=key), "pk"),
        (Payment.objects.filter(payment_key=key), "order"),
        (Repayment.objects.filter(refund_key=key), "refund__payment__order"),
        (Refund.objects.filter(reference=key, withdrawn_at=None), "payment__order"),
    ]
    if PHONE.fullmatch(key) and (phone := phone_key(key)):
        ways.append((Order.objects.filter(phone_key=phone), "pk"))
    return [
        rows.order_by(LATEST_FIRST).values_list(order, flat=True)[:MOST_RESULTS]
        for rows, order in ways
    ]


def find_orders(text: str) -> list[Order]:
    """The latest first."""
    found = {pk for lookup in lookups(text) for pk in lookup}
    return list(Order.objects.filter(pk__in=found).order_by("-pk")[:MOST_RESULTS])
