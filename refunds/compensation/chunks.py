"""Long work, done so that refunds go on beside it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import connection, transaction

logger = logging.getLogger(__name__)

# About a second's work.
MAX_ROWS_IN_REQUEST = 5000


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


def start(work: Callable[[], object], rows: int) -> None:
    """Does a little work at once, and more in a thread, so that a page can show its progress.

    A restart ends the thread, so the work must be safe to take up again. It is not given to the
    workers, whose refunds would wait for it.
    """

    def in_background() -> None:
        try:
            work()
        except Exception:
            logger.exception("Long work was interrupted")
        finally:
            connection.close()

    if rows <= MAX_ROWS_IN_REQUEST:
        work()
    else:
        threading.Thread(target=in_background, daemon=True).start()
