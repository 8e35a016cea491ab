"""Keeps each notice until it has been applied."""

import logging
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction

from refunds.config import business
from refunds.models import Payment
from refunds.providers.base import Event
from refunds.webhooks.applying import apply
from refunds.webhooks.models import WAITING, Notice, Result
from sagas import clock
from sagas.store.recording import UNSTORABLE

logger = logging.getLogger(__name__)

# A tick must be brief.
PER_TICK = 20
SHORTEST_WAIT, LONGEST_WAIT = timedelta(seconds=1), timedelta(minutes=1)
# Without a lookup, a notice is all that we will ever hear. Its payment may yet become ours, by a
# later cancellation or by a request replayed into a restored database.
AWAIT_PAYMENT_FOR = timedelta(days=7)


def receive(provider: str, events: Sequence[Event], now: datetime) -> None:
    """Once this returns the events are safe, whether or not they could be applied yet."""
    notices = [
        Notice(
            provider=provider,
            payment_id=_fit(event.payment_ids[0]),
            other_payment_ids=[_fit(each) for each in event.payment_ids[1:]],
            refund_id=_fit(event.refund.id),
            reference=_fit(event.refund.reference or ""),
            amount=event.refund.amount,
            currency=event.refund.currency,
            status=event.refund.status,
            code=_fit(event.refund.code),
            bank_reference=_fit(event.refund.bank_reference),
            received_at=now,
            due_at=now,
        )
        for event in events
        if event.payment_ids
    ]
    Notice.objects.bulk_create(notices, ignore_conflicts=True)
    ids = [notice.refund_id for notice in notices]
    for notice in Notice.objects.filter(WAITING, provider=provider, refund_id__in=ids):
        _attempt(notice)


def apply_waiting(now: datetime, **kwargs: Any) -> None:
    for notice in Notice.objects.filter(WAITING, due_at__lte=now).order_by("due_at")[:PER_TICK]:
        _attempt(notice)


def apply_to_new(payments: Iterable[Payment], **kwargs: Any) -> None:
    """Without a lookup, only these notices can stop a payment from being refunded again."""
    ids = [payment.payment_id for payment in payments]
    for notice in Notice.objects.filter(WAITING, payment_id__in=ids).order_by("pk"):
        _attempt(notice)


def _attempt(notice: Notice) -> None:
    row = Notice.objects.filter(WAITING, pk=notice.pk)
    try:
        with transaction.atomic():
            if row.select_for_update(skip_locked=True).first():
                now = clock.now()
                result = apply(notice, now)
                row.update(result=result, due_at=_next_try(notice, result, now))
    except Exception:
        logger.exception("Notice %s cannot be applied, and will be tried again", notice.pk)
        row.update(due_at=_next_try(notice, Result.WAITING, clock.now()))


def _next_try(notice: Notice, result: Result, now: datetime) -> datetime | None:
    wait = max(now - notice.received_at, SHORTEST_WAIT)  # So that each wait doubles.
    if result == Result.WAITING:
        return now + min(wait, LONGEST_WAIT)
    if result == Result.UNKNOWN_PAYMENT and wait < AWAIT_PAYMENT_FOR:
        provider = business().providers.get(notice.provider)
        if provider and provider.capabilities().lookup == "none":
            return now + wait
    return None


def _fit(text: str) -> str:
    return UNSTORABLE.sub("\ufffd", text)[:200]
