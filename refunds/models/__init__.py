from refunds.models.orders import Cancellation, Cause, Order, PartialRefund, Stage
from refunds.models.payments import OutsideRefund, Payment, Refund, RefundLimit, Repayment

__all__ = [
    "Cancellation",
    "Cause",
    "Order",
    "OutsideRefund",
    "PartialRefund",
    "Payment",
    "Refund",
    "RefundLimit",
    "Repayment",
    "Stage",
]
