"""Finance's pages. Importing one registers it."""

from django.utils.translation import gettext_lazy as _

from refunds.compensation.admin import ledger, periods, rules, statements
from refunds.compensation.admin.base import page_of, totals
from refunds.compensation.models import Payee, Payout, PayoutFile, Statement
from refunds.console.describing import FIELDS, PAGES, money, one_of, plain
from refunds.models import Cause, Stage

__all__ = ["ledger", "periods", "rules", "statements"]

_label = one_of(Stage.choices, Cause.choices)
_IN_FEED = _("Another system has read these entries from the feed. Be sure that it pays none.")


def _labels(values: list[str], currency: str) -> str:
    return ", ".join(str(_label(value, currency)) for value in values)


FIELDS.update(
    accrued=(_("Accrued so far"), money),
    base=(_("Base"), money),
    causes=(_("Causes"), _labels),
    closed_through=(_("Closed through"), plain),
    entry=(_("Ledger entry"), plain),
    first_day=(_("First day"), plain),
    in_feed=(_("Take care"), lambda value, currency: _IN_FEED),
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


def _statements_page(target: str) -> str:
    period, _colon, statement = target.partition(":")
    return page_of("statement", statement) if statement else page_of("period", period)


PAGES.update(
    approve_statements=_statements_page,
    pay_statements=_statements_page,
    mark_file_paid=lambda pk: page_of("period", PayoutFile.objects.get(pk=pk).period_id),
    take_back_payout=lambda pk: page_of("statement", Payout.objects.get(pk=pk).statement_id),
)
