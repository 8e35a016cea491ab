"""What ops may do about a saga. Importing an operation registers it."""

from datetime import datetime

from refunds.operations import bulk, money, orders, services, steps
from refunds.operations.base import StepOperation
from refunds.reasons import Need
from sagas.models import Step

__all__ = ["StepOperation", "bulk", "money", "offered", "orders", "services", "steps"]

# Where several apply, the first is the one that we suggest.
STEP_OPERATIONS: list[StepOperation] = [
    money.Release(),
    money.RecordBankTransfer(),
    money.SendRemainder(),
    money.MadeGood(),
    steps.ConfirmByPhone(),
    steps.Retry(),
    steps.Check(),
    money.RefundToWallet(),
    money.HoldForBankTransfer(),
    money.WasPaid(),
    steps.WasDone(),
    steps.SendAgain(),
    money.NotPaidHold(),
    money.ReleaseHold(),
    steps.HoldByHand(),
    steps.GiveUp(),
    steps.OrderIsCancelled(),
    steps.OrderStands(),
    steps.CorrectStage(),
]


def offered(step: Step, now: datetime) -> list[StepOperation]:
    """The operations that are safe for the step as it is, the suggested one first."""
    safe = [operation for operation in STEP_OPERATIONS if operation.applies(step, now)]
    if step.attention in (Need.PAY_BY_HAND, Need.SEVERAL_MATCHES):
        safe.sort(key=lambda operation: not isinstance(operation, money.WasPaid))
    return safe
