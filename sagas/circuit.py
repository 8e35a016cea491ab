"""When a service counts as down. Pure: `sagas.store.circuits` keeps the state.

Calls are numbered as they start, sends and lookups apart, and only failures are remembered. A run
of consecutive numbers is then a run of failures with no success and no open call among them,
whatever order the replies came in, and a healthy service costs no write.
"""

from collections.abc import Iterable
from typing import NamedTuple

from sagas.config import Circuit

MAX_PROBE_SLOWDOWN = 10


class Failure(NamedTuple):
    number: int
    started_at: float
    # The saga, for a set-up error: one malformed order fails every time, so it counts once.
    rejected_saga: int | None


def remember(failures: Iterable[Failure], config: Circuit) -> list[Failure]:
    """The failures that could still become part of a run, in starting order."""
    return sorted(failures)[-max(10 * config.failures, 100) :]


def outage_start(failures: list[Failure], config: Circuit) -> float | None:
    """When the first run long enough to open the circuit began."""
    run: list[Failure] = []
    for failure in failures:
        run = [*run, failure] if run and failure.number == run[-1].number + 1 else [failure]
        rejected = {each.rejected_saga for each in run} - {None}
        others = sum(each.rejected_saga is None for each in run)
        if len(rejected) + others >= config.failures:
            return run[0].started_at
    return None


def probe_delay(failed_probes: int, config: Circuit) -> float:
    return config.probe_every * min(2.0 ** min(failed_probes, 10), MAX_PROBE_SLOWDOWN)
