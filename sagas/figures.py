"""Questions about the engine that pages, probes and metrics all ask."""

from datetime import datetime, timedelta

from django.db.models import Q, QuerySet

from sagas.config import engine
from sagas.models import NEEDS_PERSON, OPEN_STEP, Step, Worker


def stuck_steps(now: datetime) -> QuerySet[Step]:
    old = now - timedelta(seconds=engine().retry.escalate_after)
    # Without a wake-up, a step is only waiting for its turn in a sequence.
    trying = Q(wake_at__isnull=False)
    late = Q(overdue_at__lte=now) | Q(saga__started_at__lte=old)
    return Step.objects.filter(OPEN_STEP, NEEDS_PERSON | (trying & late), saga__closed_at=None)


def live_workers(now: datetime) -> int:
    return Worker.objects.filter(seen_at__gt=now - Worker.SILENT_AFTER).count()
