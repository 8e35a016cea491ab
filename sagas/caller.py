"""Makes claimed calls, many at once, on an event loop beside the thread that uses the database."""

import asyncio
import logging
import queue
import threading
import time
from collections.abc import Sequence

import uvloop

from sagas import journal
from sagas.config import engine
from sagas.decisions import LOOKUP_TIMEOUTS
from sagas.definitions import Report, action_of
from sagas.http import Client, Http
from sagas.states import Call, CallFailed, Outcome, Verdict
from sagas.store import Claim
from sagas.store.recording import outcome_of_bug

logger = logging.getLogger(__name__)


async def make_call(claim: Claim, http: Http) -> Report:
    step = claim.step
    timeout = engine().limits(step.service).timeout
    try:
        if claim.call == Call.LOOK:
            async with asyncio.timeout(LOOKUP_TIMEOUTS * timeout):
                return claim.report(await action_of(step).look(step, http))
        if time.monotonic() - claim.claimed_tick > timeout:
            # We were frozen. Others count the settle window from the intent, so it is too late.
            stale = Outcome(Verdict.DEFERRED, "worker stalled before sending", retry_now=True)
            return Report(step, claim.call, stale, claim.claimed_at, probe=claim.probe)
        return claim.report(await action_of(step).send(step, http))
    except CallFailed as failure:
        return claim.report(failure.outcome)
    except TimeoutError:
        return claim.report(Outcome(Verdict.UNKNOWN, "timeout"))
    except Exception as bug:
        logger.exception("A step failed in its own code", extra=journal.ids_of(step))
        return Report(step, claim.call, outcome_of_bug(bug), claim.claimed_at)


class Caller:
    """Outlives each django-q2 task, so that a slow call holds up neither a batch nor a task."""

    def __init__(self, wake: threading.Event) -> None:
        self.wake = wake
        self.reports: queue.SimpleQueue[Report] = queue.SimpleQueue()
        self.tasks: set[asyncio.Task[None]] = set()
        self.loop = uvloop.new_event_loop()
        self.http = self.loop.run_until_complete(self._open())
        self.thread = threading.Thread(target=self.loop.run_forever, name="calls", daemon=True)
        self.thread.start()

    def start(self, claims: Sequence[Claim]) -> None:
        self.loop.call_soon_threadsafe(self._spawn, claims)

    def collect(self) -> list[Report]:
        return [self.reports.get() for _ in range(self.reports.qsize())]

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self.http.close(), self.loop).result()
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()

    async def _open(self) -> Client:
        return Client()

    def _spawn(self, claims: Sequence[Claim]) -> None:
        for claim in claims:
            task = self.loop.create_task(self._call(claim))
            self.tasks.add(task)  # The loop itself keeps only a weak reference.
            task.add_done_callback(self.tasks.discard)

    async def _call(self, claim: Claim) -> None:
        if claim.delay:
            await asyncio.sleep(claim.claimed_tick + claim.delay - time.monotonic())
        self.reports.put(await make_call(claim, self.http))
        self.wake.set()
