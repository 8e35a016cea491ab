"""Why sagas are stuck: a few causes, however many orders."""

from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from django.db.models import Case, Count, F, Value, When

from sagas.figures import stuck_steps
from sagas.states import Reason

# The step needs no person: it is still being tried, and has taken too long.
LATE = "late"


class Cause(NamedTuple):
    service: str
    reason: str


def stuck_by_cause(now: datetime, merge: Mapping[str, str] = {}) -> Counter[Cause]:
    """Counts stuck sagas. One with several causes counts under each. `merge` renames reasons."""
    renamed = {"": LATE, **merge}
    steps = stuck_steps(now).annotate(
        # Callers choose these names, and could choose a new one for each order.
        where=Case(When(attention=Reason.NOT_CONFIGURED, then=Value("")), default=F("service")),
        why=Case(
            *(When(attention=reason, then=Value(new)) for reason, new in renamed.items()),
            default=F("attention"),
        ),
    )
    rows = steps.values_list("where", "why").annotate(Count("saga", distinct=True))
    return Counter({Cause(service, reason): count for service, reason, count in rows})
