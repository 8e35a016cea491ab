"""Announcing what is stuck. Nothing happens to a saga when it becomes so, hence a sweep."""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.dispatch import receiver

from refunds.events import incidents, payloads
from refunds.events.config import EventType, channels, subscribers
from refunds.events.delivery import EVENT, post
from refunds.events.models import AnnouncedSaga, Sweep
from sagas.models import Saga
from sagas.signals import worker_ticked

EVERY = timedelta(seconds=5)
# Per sweep, which must stay well within a lease.
MAX_ANNOUNCED = 500


@receiver(worker_ticked)
def sweep(now: datetime, **kwargs: Any) -> None:
    listeners, chats = subscribers(EventType.SAGA_STUCK), channels()
    if not (listeners or chats):
        return
    turn, _ = Sweep.objects.get_or_create(pk=1, defaults={"due_at": now})
    if turn.due_at > now:
        return
    with transaction.atomic():
        # One worker sweeps, and no other waits for it.
        if not Sweep.objects.filter(due_at__lte=now).select_for_update(skip_locked=True):
            return
        Sweep.objects.update(due_at=now + EVERY)
        if listeners:
            stuck = _newly_stuck(now)
            post(payloads.about_sagas(EventType.SAGA_STUCK, stuck, now), listeners, now)
        if chats:
            post(incidents.update(now), chats, now)


def _newly_stuck(now: datetime) -> list[Saga]:
    # Forgetting closed sagas keeps the table small, and one that reopens is news again.
    AnnouncedSaga.objects.exclude(Exists(Saga.objects.open().filter(pk=OuterRef("saga")))).delete()
    unannounced = Saga.objects.stuck(now).filter(announced=None).exclude(kind=EVENT.kind)
    stuck = list(unannounced.order_by("started_at")[:MAX_ANNOUNCED])
    AnnouncedSaga.objects.bulk_create(AnnouncedSaga(saga=saga) for saga in stuck)
    return stuck
