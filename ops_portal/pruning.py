"""Forgetting what is old and personal. Money records, keys and stored requests all stay."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from refunds.models import Cancellation, Order, PartialRefund
from refunds.status import ORDER_SAGAS
from sagas.models import Attempt, Saga, Worker
from sagas.states import Call

# Ids to a transaction: on SQLite, each one holds up every other writer.
CHUNK = 1000
# A stored request that lacks a field still tells a repeat from a conflict by the others.
PHONES = ["customer_phone", "restaurant_phone"]


def forget_attempt_detail(closed_before: datetime) -> int:
    """What services said. The outcome and its cause stay, and so does what people recorded."""
    attempts = Attempt.objects.filter(step__saga__closed_at__lt=closed_before, detail__gt="")
    return sum(chunk.update(detail="") for chunk in _chunks(attempts.exclude(call=Call.PERSON)))


def forget_customer_phones(closed_before: datetime) -> int:
    in_use = Saga.objects.filter(
        Q(closed_at=None) | Q(closed_at__gte=closed_before),
        subject=OuterRef("order_id"),
        kind__in=ORDER_SAGAS,
    )
    orders = Order.objects.filter(~Exists(in_use), customer_phone__gt="")
    return sum(chunk.update(customer_phone="", phone_key="") for chunk in _chunks(orders))


def forget_phones_in_requests(closed_before: datetime) -> int:
    count = 0
    for table in (Cancellation.objects.all(), PartialRefund.objects.all()):
        old = table.filter(saga__closed_at__lt=closed_before, request__has_any_keys=PHONES)
        for chunk in _chunks(old):
            with transaction.atomic():
                for pk, request in chunk.values_list("pk", "request"):
                    kept = {name: value for name, value in request.items() if name not in PHONES}
                    count += table.filter(pk=pk).update(request=kept)
    return count


def forget_departed(now: datetime) -> None:
    """Heartbeats of workers that are long gone, and sessions that have ended."""
    Worker.objects.filter(seen_at__lt=now - timedelta(days=1)).delete()
    Session.objects.filter(expire_date__lt=now).delete()


def _chunks(rows: QuerySet[Any]) -> Iterator[QuerySet[Any]]:
    last = rows.model._default_manager.aggregate(last=Max("pk"))["last"] or 0
    for start in range(0, last, CHUNK):
        yield rows.filter(pk__gt=start, pk__lte=start + CHUNK)
