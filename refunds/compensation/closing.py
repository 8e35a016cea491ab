"""Closing a period. It takes many short transactions, and can be taken up again after a crash."""

from collections.abc import Iterator
from datetime import date, datetime

from django.db.models import OuterRef, QuerySet, Subquery, Sum

from refunds.compensation.chunks import one_of_many
from refunds.compensation.days import just_after, span_of
from refunds.compensation.holds import HELD
from refunds.compensation.models import Accrual, Period, Statement
from sagas import clock

CHUNK = 2000


def latest_period() -> Period | None:
    return Period.objects.order_by("last_day").last()


def begin(last_day: date, now: datetime) -> Period:
    """Fixes the cut. If the last day is today, the rest of it falls in the next period."""
    previous = latest_period()
    return Period.objects.create(
        last_day=last_day,
        starts_at=previous.ends_at if previous else None,
        ends_at=min(span_of(last_day, last_day).end, just_after(now)),
    )


def finish(period: Period) -> None:
    """Call it outside a transaction. It is safe to repeat, and for two to run it at once."""
    _gather(period)
    statements = list(_statements(period))
    for start in range(0, len(statements), CHUNK):
        with one_of_many():
            Statement.objects.bulk_create(statements[start : start + CHUNK], ignore_conflicts=True)
    Period.objects.filter(pk=period.pk, closed_at=None).update(closed_at=clock.now())


def _gather(period: Period) -> None:
    """Stamps the period on every entry before the cut that is in no statement and is not held."""
    waiting = Accrual.objects.filter(~HELD, period=None, recorded_at__lt=period.ends_at)
    # A cancellation withdrawn since the cut waits for its reversal, and is never paid.
    waiting = waiting.exclude(cancellation__withdrawn_at__gte=period.ends_at)
    gathering = Period.objects.filter(pk=period.pk, gathered_at=None)
    after = 0
    while ids := list(
        waiting.filter(pk__gt=after).order_by("pk").values_list("pk", flat=True)[:CHUNK]
    ):
        with one_of_many():
            if not gathering.select_for_update().first():
                return
            Accrual.objects.filter(pk__in=ids, period=None).update(period=period)
        after = ids[-1]
    gathering.update(gathered_at=clock.now())


def _statements(period: Period) -> Iterator[Statement]:
    previous = of_same_payee().filter(period__lt=period.pk).order_by("-period")
    accounts = period.entries.values("payee", "payee_id", "currency").annotate(
        accrued=Sum("amount")
    )
    accounts = accounts.annotate(previous_total=Subquery(previous.values("total")[:1]))
    for account in accounts.order_by("payee", "payee_id", "currency"):
        brought_forward = min(account["previous_total"] or 0, 0)
        total = brought_forward + account["accrued"]
        state = Statement.State.UNAPPROVED if total > 0 else Statement.State.NOTHING_DUE
        yield Statement(
            period=period,
            payee=account["payee"],
            payee_id=account["payee_id"],
            currency=account["currency"],
            brought_forward=brought_forward,
            accrued=account["accrued"],
            total=total,
            state=state,
        )


def of_same_payee() -> QuerySet[Statement]:
    """For a subquery: the statements with the outer row's payee and currency."""
    return Statement.objects.filter(
        payee=OuterRef("payee"), payee_id=OuterRef("payee_id"), currency=OuterRef("currency")
    )
