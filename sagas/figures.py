"""Questions about the engine that pages, probes and metrics all ask."""

from datetime import datetime, timedelta

from django.db.models import Q, QuerySet

from sagas.config import engine
from sagas.models import NEEDS_PERSON, Saga, Step, Worker
from sagas.states import UNFINISHED


def stuck_steps(now: datetime) -> QuerySet[Step]:
    """Found through the open sagas, so that finished work is never read."""
    old = now - timedelta(seconds=engine().retry.escalate_after)
    # Without a wake-up, a step is only waiting for its turn in a sequence.
    trying = Q(state__in=UNFINISHED, wake_at__isnull=False)
    late = Q(overdue_at__lte=now) | Q(saga__started_at__lte=old)
    return Step.objects.filter(NEEDS_PERSON | (trying & late), saga__in=Saga.objects.open())


def live_workers(now: datetime) -> int:
    return Worker.objects.filter(seen_at__gt=now - Worker.SILENT_AFTER).count()
