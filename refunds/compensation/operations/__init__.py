"""What Finance can do. Importing an operation registers it."""

from refunds.compensation.operations.ledger import AdjustAccrual, RecordAccrual, ReverseAccrual
from refunds.compensation.operations.rules import ChangePolicy
from refunds.compensation.operations.statements import (
    ApproveStatements,
    ClosePeriod,
    MarkFilePaid,
    PayStatements,
    TakeBackPayout,
)

__all__ = [
    "AdjustAccrual",
    "ApproveStatements",
    "ChangePolicy",
    "ClosePeriod",
    "MarkFilePaid",
    "PayStatements",
    "RecordAccrual",
    "ReverseAccrual",
    "TakeBackPayout",
]
