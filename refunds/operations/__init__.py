"""What ops may do about a saga. Importing an operation registers it."""

from datetime import datetime

from refunds.operations import bulk, money, orders, services, steps
from refunds.operations.base import StepOperation, only_a_person_can_tell
from refunds.reasons import Need
from sagas.models import Step

__all__ = ["StepOperation", "bulk", "money", "offered", "orders", "services", "steps", "suggestion"]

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


def suggestion(step: Step, safe: list[StepOperation]) -> StepOperation | None:
    if not (safe and step.is_open):
        return None
    # Whether it was paid is for a person to find out, and not for us to hint at.
    is_a_guess = isinstance(safe[0], money.WasPaid | steps.WasDone) and only_a_person_can_tell(step)
    return None if is_a_guess else safe[0]
