"""From closing a period to paying its statements."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from typing import ClassVar

from django.db import transaction
from django.db.models import QuerySet, Sum
from django.utils.translation import gettext_lazy as _

from refunds.acts.base import Json
from refunds.compensation import closing, paying
from refunds.compensation.days import day_of
from refunds.compensation.models import Mutex, Payout, PayoutFile, Period, Statement
from refunds.compensation.operations.base import FinanceOperation
from sagas.store import NotAllowed


class ClosePeriod(FinanceOperation[Period | None]):
    name, label, takes_two = "close_period", _("Close a period"), False
    help = _(
        "Closing writes a statement for each payee and currency, and locks it for good. "
        "Whatever is recorded or released later falls in the next period."
    )

    def lock(self, target: str) -> Period | None:
        Mutex.hold("closing")
        return closing.latest_period()

    def subject(self, target: Period | None) -> tuple[str, None]:
        return str(_("Periods")), None

    def facts(self, target: Period | None) -> Json:
        return {"closed_through": str(target or "")}

    def check(self, target: Period | None, params: Json, now: datetime) -> None:
        last_day = date.fromisoformat(params["last_day"])
        if last_day > day_of(now):
            raise NotAllowed(_("That day has not begun yet."))
        if target and not target.closed_at:
            raise NotAllowed(_("Finish closing the period %(period)s first.") % {"period": target})
        if target and last_day <= target.last_day:
            raise NotAllowed(_("The books are closed through %(day)s.") % {"day": target})

    def perform(self, target: Period | None, params: Json, now: datetime) -> None:
        period = closing.begin(date.fromisoformat(params["last_day"]), now)
        transaction.on_commit(partial(closing.start, period))


@dataclass(frozen=True)
class Selection:
    name: str
    period: Period
    statements: QuerySet[Statement]


class StatementsOperation(FinanceOperation[Selection]):
    """The target is a period's id for all of its statements, or `period:statement` for one."""

    states: ClassVar[tuple[str, ...]]

    def lock(self, target: str) -> Selection:
        period_id, *one = target.split(":")
        period = _lock_period(int(period_id))
        statements = period.statements.filter(state__in=self.states)
        if one:
            statement = period.statements.get(pk=one[0])
            return Selection(str(statement), period, statements.filter(pk=statement.pk))
        return Selection(str(period), period, statements)

    def subject(self, target: Selection) -> tuple[str, None]:
        return target.name, None

    def facts(self, target: Selection) -> Json:
        in_feed = target.period.entries.filter(feed_position__isnull=False).exists()
        return _sum_up(target.statements) | {"in_feed": in_feed or None}

    def check(self, target: Selection, params: Json, now: datetime) -> None:
        if not (target.period.closed_at and target.statements.exists()):
            raise NotAllowed(_("No statement is waiting for this."))


class ApproveStatements(StatementsOperation):
    name, label = "approve_statements", _("Approve statements")
    help = _("Only an approved statement can be paid.")
    states = (Statement.State.UNAPPROVED,)

    def perform(self, target: Selection, params: Json, now: datetime) -> None:
        target.statements.update(state=Statement.State.APPROVED)


class PayStatements(StatementsOperation):
    name, label, takes_two = "pay_statements", _("Pay out"), False
    states = Statement.PAYABLE

    def perform(self, target: Selection, params: Json, now: datetime) -> Json | None:
        if not paying.has_payout_service():
            return {"payout_file": str(paying.make_file(target.period, target.statements, now))}
        transaction.on_commit(partial(paying.start_sagas, target.statements))
        return None


class MarkFilePaid(FinanceOperation[PayoutFile]):
    name, label = "mark_file_paid", _("Mark the payout file paid")
    help = _("First record, on its statement, each transfer that the bank refused.")

    def lock(self, target: str) -> PayoutFile:
        file = PayoutFile.objects.get(pk=target)
        _lock_period(file.period_id)
        return file

    def facts(self, target: PayoutFile) -> Json:
        return _sum_up(Statement.objects.filter(payouts__in=target.unsettled))

    def check(self, target: PayoutFile, params: Json, now: datetime) -> None:
        if not target.unsettled.exists():
            raise NotAllowed(_("No statement is waiting for this."))

    def perform(self, target: PayoutFile, params: Json, now: datetime) -> None:
        target.unsettled.update(transfer_id=params["reference"])
        paying.note_paid(list(target.unsettled.values_list("pk", flat=True)), now)


class TakeBackPayout(FinanceOperation[Payout]):
    name, label = "take_back_payout", _("Record a refused or returned transfer")
    help = _(
        "The amount is owed again and can be paid anew. Be sure that the payee has not got it."
    )

    def lock(self, target: str) -> Payout:
        _lock_period(Payout.objects.get(pk=target).statement.period_id)
        return Payout.objects.get(pk=target)

    def subject(self, target: Payout) -> tuple[str, int | None]:
        return str(target), target.saga_id

    def facts(self, target: Payout) -> Json:
        statement = target.statement
        return {
            "amount": statement.total,
            "currency": statement.currency,
            "statement_state": statement.state,
            "reference": target.transfer_id,
        }

    def check(self, target: Payout, params: Json, now: datetime) -> None:
        if target.failed_at:
            raise NotAllowed(_("This payout has failed already."))
        if target.saga and not target.saga.closed_at:
            raise NotAllowed(_("This payout is still under way. Settle it on its saga's page."))

    def perform(self, target: Payout, params: Json, now: datetime) -> None:
        paying.take_back(target, now)


def _lock_period(pk: int) -> Period:
    return Period.objects.select_for_update(no_key=True).get(pk=pk)


def _sum_up(statements: QuerySet[Statement]) -> Json:
    totals = statements.values_list("currency").annotate(Sum("total")).order_by("currency")
    return {"statement_count": statements.count(), "statement_totals": dict(totals)}
