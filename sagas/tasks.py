"""The django-q2 task that does all saga work, a second at a time."""

import functools
import logging
import os
import threading
import time

from django.db import Error, connection

from sagas import supervisor, wakeups
from sagas.caller import Caller
from sagas.runner import Runner

logger = logging.getLogger(__name__)

DRAIN_FOR = 1.0
# Wake-up hints make new work start at once. This poll only covers a lost hint.
POLL_EVERY = 0.5


@functools.cache
def _this_process() -> tuple[Runner, threading.Event]:
    """Made by the first drain, since no thread or event loop survives django-q2's fork."""
    wake = threading.Event()
    threading.Thread(target=wakeups.listen, args=[wake], name="hints", daemon=True).start()
    return Runner(Caller(wake)), wake


def drain() -> int | None:
    """Returns this process's id once it has been told to stop and has nothing left to record."""
    runner, wake = _this_process()
    ends_at = time.monotonic() + DRAIN_FOR
    try:
        runner.tick()
        while (left := ends_at - time.monotonic()) > 0:
            wake.clear()
            rest = runner.turn(claiming=not supervisor.stopping.is_set())
            wake.wait(min(rest, left, POLL_EVERY))
    except Error as error:
        logger.warning("Waiting for the database: %s", error)
        connection.close()
        time.sleep(0.25)
    return os.getpid() if supervisor.stopping.is_set() and runner.is_idle else None
