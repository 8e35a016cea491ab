"""One worker's turn: record what has finished, keep leases alive, start what is due."""

import logging
import math
import os
import socket
from collections import Counter
from collections.abc import Sequence
from typing import Protocol

from sagas import clock, store
from sagas.definitions import Report
from sagas.models import Worker
from sagas.signals import worker_ticked

logger = logging.getLogger(__name__)

# The most outcomes written in one transaction, which must stay well within a lease.
MAX_RECORD = 1000


class Calls(Protocol):
    def start(self, claims: Sequence[store.Claim]) -> None: ...

    def collect(self) -> list[Report]:
        """The calls that have ended since it was last asked."""


class Runner:
    def __init__(self, calls: Calls) -> None:
        self.calls = calls
        self.unrecorded: list[Report] = []
        # Lease tokens, with how many calls under each are in flight or not yet recorded.
        self.leases: Counter[int] = Counter()

    @property
    def is_idle(self) -> bool:
        return not self.leases

    def turn(self, claiming: bool = True) -> float:
        """Returns how long the worker may rest, unless a call ends or a hint comes first."""
        self.record()
        rest = math.inf
        if claiming and len(self.unrecorded) < MAX_RECORD:
            claims, rest = store.claim()
            if claims:
                self.leases.update(_token(claim.step.lease_token) for claim in claims)
                self.calls.start(claims)
        return min(rest, 0.01) if self.unrecorded else rest

    def record(self) -> None:
        self.unrecorded += self.calls.collect()
        if batch := self.unrecorded[:MAX_RECORD]:
            deferred = store.record(batch)
            self.unrecorded = self.unrecorded[MAX_RECORD:] + deferred
            self.leases += Counter(_token(report.step.lease_token) for report in deferred)
            self.leases -= Counter(_token(report.step.lease_token) for report in batch)

    def tick(self) -> None:
        """The upkeep, due about once a second."""
        now = clock.now()
        store.renew(self.leases, now)
        if lost := store.expired_leases(now):
            store.record(lost)
        Worker.objects.bulk_create(
            [Worker(name=f"{socket.gethostname()}:{os.getpid()}", seen_at=now)],
            update_conflicts=True,
            unique_fields=["name"],
            update_fields=["seen_at"],
        )
        worker_ticked.send_robust(None, now=now)


def _token(lease_token: int | None) -> int:
    assert lease_token is not None, "a claimed step has a lease"
    return lease_token
