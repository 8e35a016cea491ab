"""Why sagas are stuck: a few causes, however many orders."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Case, Count, F, Q, Value, When

from sagas.config import engine
from sagas.models import NEEDS_PERSON, Saga, Step
from sagas.states import UNFINISHED, Reason

# The step needs no person: it is still being tried, and has taken too long.
LATE = "late"


class Cause(NamedTuple):
    service: str
    reason: str


def stuck_by_cause(now: datetime, merge: Mapping[str, str] = {}) -> Counter[Cause]:
    """Counts stuck sagas. One with several causes counts under each. `merge` renames reasons."""
    old = Q(saga__started_at__lte=now - timedelta(seconds=engine().retry.escalate_after))
    late = Q(state__in=UNFINISHED, wake_at__isnull=False) & (old | Q(overdue_at__lte=now))
    renamed = {"": LATE, **merge}
    steps = Step.objects.filter(NEEDS_PERSON | late, saga__in=Saga.objects.open()).annotate(
        # Callers choose these names, and could choose a new one for each order.
        where=Case(When(attention=Reason.NOT_CONFIGURED, then=Value("")), default=F("service")),
        why=Case(
            *(When(attention=reason, then=Value(new)) for reason, new in renamed.items()),
            default=F("attention"),
        ),
    )
    rows = steps.values_list("where", "why").annotate(Count("saga", distinct=True))
    return Counter({Cause(service, reason): count for service, reason, count in rows})
