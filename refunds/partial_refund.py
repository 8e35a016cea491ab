"""The saga that refunds part of an order that is not being cancelled."""

from refunds.refunding import REFUND_STEP
from sagas.definitions import Definition, register

PARTIAL_REFUND = register(Definition("partial_refund", [REFUND_STEP]))
