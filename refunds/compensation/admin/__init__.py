"""Finance's pages. Importing one registers it."""

from django.utils.translation import gettext_lazy as _

from refunds.compensation.admin import ledger, periods, rules, statements
from refunds.compensation.admin.base import totals
from refunds.compensation.models import Payee, Statement
from refunds.console.describing import FIELDS, money, one_of, plain
from refunds.models import Cause, Stage

__all__ = ["ledger", "periods", "rules", "statements"]

_label = one_of(Stage.choices, Cause.choices)


def _labels(values: list[str], currency: str) -> str:
    return ", ".join(str(_label(value, currency)) for value in values)


FIELDS.update(
    accrued=(_("Accrued so far"), money),
    base=(_("Base"), money),
    causes=(_("Causes"), _labels),
    closed_through=(_("Closed through"), plain),
    entry=(_("Ledger entry"), plain),
    first_day=(_("First day"), plain),
    last_day=(_("Last day"), plain),
    payee=(_("Payee"), one_of(Payee.choices)),
    payee_id=(_("Payee's id"), plain),
    payout_file=(_("Payout file"), plain),
    percent=(_("Percent"), plain),
    stages=(_("Stages"), _labels),
    statement_count=(_("Statements"), plain),
    statement_state=(_("State"), one_of(Statement.State.choices)),
    statement_totals=(_("Total"), totals),
)
