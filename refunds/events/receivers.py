"""Writing events in the transaction that caused them."""

import logging
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, TypeVar

from django.db import transaction
from django.dispatch import receiver

from refunds.events import payloads
from refunds.events.config import EventType, subscribers
from refunds.events.delivery import EVENT, Message, post
from refunds.repayments import refunds_failed, refunds_paid
from sagas.models import Saga
from sagas.signals import sagas_closed
from sagas.states import SagaState
from sagas.store.recording import DATABASE_TROUBLE

logger = logging.getLogger(__name__)

Item = TypeVar("Item")


@receiver(refunds_paid)
def announce_paid(refund_ids: list[int], now: datetime, **kwargs: Any) -> None:
    _announce(EventType.REFUND_PAID, payloads.about_refunds, refund_ids, now)


@receiver(refunds_failed)
def announce_failed(refund_ids: list[int], now: datetime, **kwargs: Any) -> None:
    _announce(EventType.REFUND_FAILED, payloads.about_refunds, refund_ids, now)


@receiver(sagas_closed)
def announce_completed(sender: str, sagas: list[Saga], now: datetime, **kwargs: Any) -> None:
    if sender != EVENT.kind:
        completed = [saga for saga in sagas if saga.state == SagaState.COMPLETED]
        _announce(EventType.SAGA_COMPLETED, payloads.about_sagas, completed, now)


def _announce(
    event_type: EventType,
    describe: Callable[[EventType, Sequence[Item], datetime], list[Message]],
    items: Sequence[Item],
    now: datetime,
) -> None:
    if not (items and (destinations := subscribers(event_type))):
        return
    try:
        with transaction.atomic():
            post(describe(event_type, items, now), destinations, now)
    except DATABASE_TROUBLE:
        raise  # The whole batch is offered again, and its events with it.
    except Exception:
        # The record of a refund matters more than the news of it.
        logger.exception("%s events of type %s are lost", len(items), event_type)
