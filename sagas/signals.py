"""Where an application can hook into the engine."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from django.dispatch import Signal

from sagas.models import Saga

# With `sagas` (their new state set) and `now`, once for each kind in a batch, inside the
# transaction that closed them. The sender is the kind. Compare it in the receiver, since Django
# would match `connect(sender=...)` by identity.
sagas_closed = Signal()

# With `now`, about once a second in every worker, outside any transaction. The sender is None.
# Receivers must be brief, since the worker renews no lease meanwhile.
worker_ticked = Signal()


def announce_closed(sagas: Iterable[Saga], now: datetime) -> None:
    by_kind = defaultdict(list)
    for saga in sagas:
        by_kind[saga.kind].append(saga)
    for kind, closed in by_kind.items():
        sagas_closed.send(kind, sagas=closed, now=now)
