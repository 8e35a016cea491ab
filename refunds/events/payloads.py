"""What each event says."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from refunds.events.config import EventType
from refunds.events.delivery import Message
from refunds.models import Refund
from sagas.models import Saga


def about_refunds(event_type: EventType, ids: Sequence[int], now: datetime) -> list[Message]:
    refunds = Refund.objects.filter(pk__in=ids).select_related("payment__order").order_by("pk")
    return [
        _event(
            event_type,
            refund.payment.order.order_id,
            now,
            order_id=refund.payment.order.order_id,
            customer_id=refund.payment.order.customer_id or None,
            reference=refund.reference,
            provider=refund.payment.provider,
            payment_id=refund.payment.payment_id,
            amount=refund.amount,
            currency=refund.currency,
            promised_at=_iso(refund.promised_at),
        )
        for refund in refunds
    ]


def about_sagas(event_type: EventType, sagas: Sequence[Saga], now: datetime) -> list[Message]:
    return [
        _event(
            event_type,
            saga.subject,
            now,
            saga_id=saga.pk,
            kind=saga.kind,
            subject=saga.subject,
            started_at=_iso(saga.started_at),
        )
        for saga in sagas
    ]


def _event(event_type: EventType, about: str, now: datetime, **data: Any) -> Message:
    body = {"type": event_type.value, "timestamp": _iso(now), "data": data}
    return Message(f"{event_type} {about}", body)


def _iso(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")
