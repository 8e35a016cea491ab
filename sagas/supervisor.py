"""Keeps a django-q2 cluster alive, and stops it without losing a call.

django-q2 replaces a dead process, but one that dies holding a queue's lock stalls the rest for
good. So the cluster runs in its own process group, and each finished task sends a heartbeat, which
proves pusher, worker and monitor alike. Without heartbeats the whole group is replaced.

A second pipe runs the other way and carries nothing. Its closing tells the workers to stop, which
therefore also happens if the supervisor is killed.
"""

import contextlib
import gc
import logging
import multiprocessing
import os
import select
import signal
import threading
import time
from typing import Any

from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django_q.cluster import Cluster
from django_q.conf import Conf
from django_q.signals import post_execute, post_spawn

from sagas.config import DEFAULT_LIMITS, engine
from sagas.decisions import LOOKUP_TIMEOUTS

logger = logging.getLogger(__name__)

# A task takes a second. The first may take much longer on a host that is still booting.
STALLED_AFTER = 6
FIRST_BEAT_WITHIN = 20

# In a worker process: claim nothing more.
stopping = threading.Event()


def supervise() -> None:
    """Runs until SIGTERM or SIGINT."""
    stop = threading.Event()
    for signum in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signum, lambda *_: stop.set())
    while not stop.is_set():
        _run_cluster(stop)
        stop.wait(0.2)


def _run_cluster(stop: threading.Event) -> None:
    connections.close_all()
    (beats_in, beats_out), (stop_in, stop_out) = os.pipe(), os.pipe()
    cluster = multiprocessing.get_context("fork").Process(
        target=_become_cluster, args=[beats_out, stop_in, (beats_in, stop_out)]
    )
    cluster.start()
    os.close(beats_out)
    os.close(stop_in)

    beat_due = time.monotonic() + FIRST_BEAT_WITHIN
    while not stop.is_set() and cluster.is_alive():
        if select.select([beats_in], [], [], 0.1)[0] and os.read(beats_in, 4096):
            beat_due = time.monotonic() + STALLED_AFTER
        if time.monotonic() > beat_due:
            break
    os.close(stop_out)
    if stop.is_set():
        deadline = time.monotonic() + _grace()
        while cluster.is_alive() and time.monotonic() < deadline:
            time.sleep(0.05)
    else:
        logger.error("The cluster died or stalled. Starting a new one.")
    assert cluster.pid
    with contextlib.suppress(ProcessLookupError):
        os.killpg(cluster.pid, signal.SIGKILL)
    cluster.kill()
    cluster.join()
    os.close(beats_in)


def _grace() -> float:
    """Long enough for the slowest call to end and be recorded."""
    limits = [DEFAULT_LIMITS, *engine().services.values()]
    return LOOKUP_TIMEOUTS * max(each.timeout for each in limits) + 5


def _become_cluster(beats: int, stop: int, supervisors_ends: tuple[int, int]) -> None:
    os.setsid()
    for descriptor in supervisors_ends:
        os.close(descriptor)
    drained: set[int] = set()

    def in_monitor(task: dict[str, Any], **kwargs: Any) -> None:
        with contextlib.suppress(BrokenPipeError):
            os.write(beats, b".")
        if task["func"] == "sagas.tasks.drain" and task["success"] and task["result"]:
            drained.add(task["result"])
        if len(drained) >= Conf.WORKERS:
            _kill_cluster()  # Everything is recorded, and django-q2's own stop can hang.

    def await_stop() -> None:
        os.read(stop, 1)
        stopping.set()
        time.sleep(_grace())
        _kill_cluster()

    def in_worker(**kwargs: Any) -> None:
        threading.Thread(target=await_stop, name="stop", daemon=True).start()

    post_execute.connect(in_monitor, weak=False)
    post_spawn.connect(in_worker, weak=False)
    connection_created.connect(_tune_session)
    # Left alone by the collector, what is loaded by now stays shared between the forks. A batch
    # holds thousands of short-lived objects, which the default threshold would keep re-scanning.
    gc.freeze()
    gc.set_threshold(50_000)
    Cluster().start()


def _kill_cluster() -> None:
    os.killpg(0, signal.SIGKILL)


def _tune_session(connection: BaseDatabaseWrapper, **kwargs: Any) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            # A frozen worker must not keep its locks, nor a live one wait for one until it stalls.
            cursor.execute("SET idle_in_transaction_session_timeout = '4s'")
            cursor.execute("SET lock_timeout = '1s'")
            # Finished work leaves dead index entries. A plain scan marks them, and a bitmap scan
            # would read them all again at every claim.
            cursor.execute("SET enable_bitmapscan = off")
