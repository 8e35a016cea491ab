"""Idempotency keys."""

import hashlib
import json


def derive_key(*parts: str | int) -> str:
    """32 hex characters that depend on `parts` alone.

    Never pass a row id, a time or a secret: a request that is replayed into a restored
    database must arrive at the same key. Changing this function would pay sagas in flight twice.
    """
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
