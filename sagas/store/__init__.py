"""The only code that writes saga state. Everything here works by the batch.

Locks are taken in one order: the application's own roots, sagas, steps, the application's other
rows. A claim holds services instead, and never waits for a step.

While a send is in flight, nothing touches its step but the worker that holds the lease, or the
lease's expiry. A lookup in flight may be overruled; its reply is then kept as a late attempt.
"""

from sagas.store.claiming import Claim, claim, expired_leases, renew
from sagas.store.recording import record
from sagas.store.starting import start
from sagas.store.steering import (
    NotAllowed,
    amend,
    can_check,
    can_retry,
    check,
    compensate_with,
    lock,
    lock_saga,
    look_once,
    park,
    pause,
    restart,
    retry,
    send_again,
    settle,
    unpause,
    withdraw,
)

__all__ = [
    "Claim",
    "NotAllowed",
    "amend",
    "can_check",
    "can_retry",
    "check",
    "claim",
    "compensate_with",
    "expired_leases",
    "lock",
    "lock_saga",
    "look_once",
    "park",
    "pause",
    "record",
    "renew",
    "restart",
    "retry",
    "send_again",
    "settle",
    "start",
    "unpause",
    "withdraw",
]
