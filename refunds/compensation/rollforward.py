"""Opening debt + promised - paid + bounced - withdrawn = closing debt, in each currency.

The two sides come from different records, so that their agreement proves something. Movements are
summed from what happened in the span. A debt is summed from what stood unpaid at that moment.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from refunds.compensation.closing import of_same_payee
from refunds.compensation.days import Span, just_after
from refunds.compensation.models import Accrual, Payout, Period, Statement
from refunds.models import Refund, Repayment
from sagas import clock

Method = Repayment.Method
Totals = Counter[str]  # By currency.


@dataclass
class RollForward:
    opening: int = 0
    promised: int = 0
    paid: Counter[str] = field(default_factory=Counter)  # By method.
    bounced: int = 0
    withdrawn: int = 0
    closing: int = 0

    @property
    def unexplained(self) -> int:
        moved = self.promised - self.paid.total() + self.bounced - self.withdrawn
        return self.closing - self.opening - moved


def as_of_now(book: Callable[[Span], dict[str, RollForward]], span: Span) -> dict[str, RollForward]:
    """For a span that may still be filling while its sums are taken."""
    now = just_after(clock.now())
    span = Span(min(span.start, now), min(span.end, now))
    rolls = book(span)
    # A transaction that was open just then can upset the sums once, by committing between two.
    return book(span) if any(roll.unexplained for roll in rolls.values()) else rolls


def of_refunds(span: Span) -> dict[str, RollForward]:
    # Asked for a join, PostgreSQL reads every refund there has ever been.
    currency = Refund.objects.filter(pk=OuterRef("refund")).values("currency")
    repayments = Repayment.objects.annotate(currency=Subquery(currency))
    paid = repayments.filter(span.holds("paid_at"))
    bounced = repayments.filter(span.holds("failed_at"), paid_at__isnull=False)
    by_method = paid.values_list("currency", "method").annotate(Sum("amount"))
    return _by_currency(
        list(by_method),
        opening=_refund_debt(span.start),
        promised=_totals(Refund.objects.filter(span.holds("promised_at"))),
        bounced=_totals(bounced),
        withdrawn=_totals(Refund.objects.filter(span.holds("withdrawn_at"))),
        closing=_refund_debt(span.end),
    )


def of_compensation(span: Span) -> dict[str, RollForward]:
    def sent(condition: Q) -> Totals:
        return _totals(Payout.objects.filter(condition), "statement__total", "statement__currency")

    entries, reversal = Accrual.objects.filter(span.holds("recorded_at")), Accrual.Kind.REVERSAL
    ways = {Method.PROVIDER: Q(file=None), Method.BANK_TRANSFER: Q(saga=None)}
    reversed_ = _totals(entries.filter(kind=reversal))
    return _by_currency(
        [
            (currency, method, amount)
            for method, way in ways.items()
            for currency, amount in sent(span.holds("paid_at") & way).items()
        ],
        opening=_compensation_debt(span.start),
        promised=_totals(entries.exclude(kind=reversal)),
        bounced=sent(span.holds("failed_at") & Q(paid_at__isnull=False)),
        withdrawn=Counter({currency: -amount for currency, amount in reversed_.items()}),
        closing=_compensation_debt(span.end),
    )


def _refund_debt(moment: datetime) -> Totals:
    debt: Totals = Counter()
    own = Repayment.objects.filter(_stood_paid(moment), refund=OuterRef("pk")).values("refund")
    repaid = Coalesce(Subquery(own.annotate(total=Sum("amount")).values("total")), 0)
    # Asked one by one, each of these has an index, and refunds settled earlier are never read.
    for unsettled in (
        Q(paid_at=None, withdrawn_at=None),
        Q(paid_at__gte=moment),
        Q(withdrawn_at__gte=moment),
    ):
        refunds = Refund.objects.filter(unsettled, _before("promised_at", moment))
        debt.update(_totals(refunds.annotate(owed=F("amount") - repaid), "owed"))
    return debt


def _compensation_debt(moment: datetime) -> Totals:
    closed = Period.objects.filter(closed_at__lt=moment)
    entries = Accrual.objects.filter(_before("recorded_at", moment))
    statements = Statement.objects.filter(period__in=closed)
    paid = Payout.objects.filter(_stood_paid(moment), statement=OuterRef("pk"))
    carried = of_same_payee().filter(period__gt=OuterRef("period"), period__in=closed)
    # As a list, so that the planner sees how few they are.
    closed_since = list(Period.objects.exclude(pk__in=closed))

    debt = _totals(entries.filter(period=None))
    debt.update(_totals(entries.filter(period__in=closed_since)))
    debt.update(_totals(statements.filter(~Exists(paid), total__gt=0), "total"))
    debt.update(_totals(statements.filter(~Exists(carried), total__lt=0), "total"))
    return debt


def _before(field: str, moment: datetime) -> Q:
    """Negated, or SQLite would choose this field's index and read all of history through it."""
    return ~Q(**{f"{field}__gte": moment}) & Q(**{f"{field}__isnull": False})


def _stood_paid(moment: datetime) -> Q:
    return _before("paid_at", moment) & (Q(failed_at=None) | Q(failed_at__gte=moment))


def _totals(rows: QuerySet[Any], amount: str = "amount", currency: str = "currency") -> Totals:
    return Counter(dict(rows.values_list(currency).annotate(Sum(amount))))


def _by_currency(paid: list[tuple[str, str, int]], **lines: Totals) -> dict[str, RollForward]:
    result: dict[str, RollForward] = defaultdict(RollForward)
    for currency, method, amount in paid:
        result[currency].paid[method] = amount
    for line, totals in lines.items():
        for currency, amount in totals.items():
            if amount:
                setattr(result[currency], line, amount)
    return dict(sorted(result.items()))
