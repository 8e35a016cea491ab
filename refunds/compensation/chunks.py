"""Long work, done so that refunds go on beside it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction


@contextmanager
def one_of_many() -> Iterator[None]:
    """A transaction in a long run of them.

    Writers poll for SQLite's one lock and do not queue for it. With no rest between transactions,
    a worker could miss every gap until its leases ran out.
    """
    with transaction.atomic():
        began = time.monotonic()
        yield
    if connection.vendor == "sqlite":
        time.sleep((time.monotonic() - began) / 2)
