from refunds.models.orders import Cancellation, Cause, Order, PartialRefund, Stage
from refunds.models.payments import OutsideRefund, Payment, Refund, Repayment

__all__ = [
    "Cancellation",
    "Cause",
    "Order",
    "OutsideRefund",
    "PartialRefund",
    "Payment",
    "Refund",
    "Repayment",
    "Stage",
]
