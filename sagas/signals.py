"""Sent inside the transaction that caused them, once a batch, with the saga's kind as sender."""

from django.dispatch import Signal

# With `sagas` (their new state set) and `now`.
sagas_closed = Signal()

# With `now`, about once a second in every worker, outside any transaction. The sender is None.
# Receivers must be brief, since the worker renews no lease meanwhile.
worker_ticked = Signal()
