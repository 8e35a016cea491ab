"""A hint that there is new work, so that idle workers can poll slowly. Losing one loses no work."""

import logging
import threading
import time

from django.db import Error, connection

logger = logging.getLogger(__name__)

CHANNEL = "sagas"


def announce() -> None:
    """Wakes the workers when the current transaction commits."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"NOTIFY {CHANNEL}")


def listen(wake: threading.Event) -> None:
    """Sets `wake` at each hint, for ever. Give it a thread, and so a connection, of its own."""
    while True:
        try:
            with connection.wrap_database_errors, connection.cursor() as cursor:
                if connection.vendor == "postgresql":
                    cursor.execute(f"LISTEN {CHANNEL}")
                    for _ in connection.connection.notifies():
                        wake.set()
                else:
                    _watch_sqlite(wake)
        except Error as error:
            logger.debug("No wake-up hints for now: %s", error)
            connection.close()
            time.sleep(1)


def _watch_sqlite(wake: threading.Event) -> None:
    # SQLite has no notifications, but it counts other connections' commits, and asking is cheap.
    seen = None
    while True:
        version = connection.connection.execute("PRAGMA data_version").fetchone()
        if version != seen:
            seen = version
            wake.set()
        time.sleep(0.02)
