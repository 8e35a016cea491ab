"""The ledger in an order that a reader can follow without missing or repeating an entry.

Ids will not do: a transaction with a lower id may commit after a reader has passed it. So entries
get their position only once they are visible, from one reader at a time. A held entry gets none
until it is released, as the reader would pay it.
"""

import re
from typing import NamedTuple

from django.db import transaction
from django.db.models import F, Max

from refunds.compensation.holds import HELD
from refunds.compensation.models import Accrual, Mutex
from sagas.keys import derive_key

PAGE_SIZE = 500


class UnknownCursor(Exception):
    """We never gave it out, or the database has since been restored to an earlier time."""


class Page(NamedTuple):
    data: list[Accrual]
    next_cursor: str
    has_more: bool


def read(cursor: str) -> Page:
    after = _position(cursor)
    _place_new_entries()
    entries = list(
        Accrual.objects.filter(feed_position__gt=after)
        .annotate(order_id=F("cancellation__order__order_id"))
        .order_by("feed_position")[: PAGE_SIZE + 1]
    )
    data: list[Accrual] = list(entries[:PAGE_SIZE])
    return Page(data, _cursor(data[-1]) if data else cursor, len(entries) > PAGE_SIZE)


def _place_new_entries() -> None:
    waiting = Accrual.objects.filter(~HELD, feed_position=None)
    if not waiting.exists():
        return
    with transaction.atomic():
        Mutex.hold("feed")
        if ids := list(waiting.order_by("pk").values_list("pk", flat=True)[: PAGE_SIZE + 1]):
            placed = Accrual.objects.filter(feed_position__gt=0)
            last = placed.aggregate(last=Max("feed_position", default=0))["last"]
            Accrual.objects.filter(pk__in=ids).update(feed_position=F("pk") + (last + 1 - ids[0]))


def _cursor(entry: Accrual) -> str:
    # After a restore, another entry may stand at the position. The suffix tells.
    return f"{entry.feed_position}-{derive_key(entry.pk, entry.recorded_at.isoformat())[:8]}"


def _position(cursor: str) -> int:
    if not cursor:
        return 0
    if match := re.match(r"[0-9]{1,18}", cursor):
        entry = Accrual.objects.filter(feed_position=int(match[0])).first()
        if entry and _cursor(entry) == cursor:
            return int(match[0])
    raise UnknownCursor
