"""Closing a period. It takes many short transactions, and can be taken up again after a crash."""

from datetime import date, datetime
from functools import partial

from django.db.models import OuterRef, QuerySet, Subquery, Sum

from refunds.compensation import chunks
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


def start(period: Period) -> None:
    """Finishes it, in the background if it is large."""
    chunks.start(partial(finish, period), rows=progress(period)[1])


def finish(period: Period) -> None:
    """Call it outside a transaction. It is safe to repeat, and for two to run it at once."""
    _gather(period)
    accounts = _accounts(period)
    for first in range(0, len(accounts), CHUNK):
        statements = [_statement(period, *account) for account in accounts[first : first + CHUNK]]
        with chunks.one_of_many():
            Statement.objects.bulk_create(statements, ignore_conflicts=True)
    Period.objects.filter(pk=period.pk, closed_at=None).update(closed_at=clock.now())


def progress(period: Period) -> tuple[int, int]:
    """How many entries an unfinished period has taken in, and how many it may come to."""
    gathered = period.entries.count()
    return gathered, gathered + _unfiled(period).count()


def _unfiled(period: Period) -> QuerySet[Accrual]:
    return Accrual.objects.filter(period=None, recorded_at__lt=period.ends_at)


def _gather(period: Period) -> None:
    """Stamps the period on every entry before the cut that is in no statement and is not held."""
    waiting = _unfiled(period).filter(~HELD)
    # A cancellation withdrawn since the cut waits for its reversal, and is never paid.
    waiting = waiting.exclude(cancellation__withdrawn_at__gte=period.ends_at)
    gathering = Period.objects.filter(pk=period.pk, gathered_at=None)
    after = 0
    while ids := list(
        waiting.filter(pk__gt=after).order_by("pk").values_list("pk", flat=True)[:CHUNK]
    ):
        with chunks.one_of_many():
            if not gathering.select_for_update().first():
                return
            Accrual.objects.filter(pk__in=ids, period=None).update(period=period)
        after = ids[-1]
    gathering.update(gathered_at=clock.now())


def _accounts(period: Period) -> list[tuple[str, str, str, int, int | None]]:
    previous = of_same_payee().filter(period__lt=period.pk).order_by("-period")
    accounts = period.entries.values_list("payee", "payee_id", "currency").annotate(Sum("amount"))
    accounts = accounts.annotate(previous=Subquery(previous.values("total")[:1]))
    return list(accounts.order_by("payee", "payee_id", "currency"))


def _statement(
    period: Period, payee: str, payee_id: str, currency: str, accrued: int, previous: int | None
) -> Statement:
    brought_forward = min(previous or 0, 0)
    total = brought_forward + accrued
    return Statement(
        period=period,
        payee=payee,
        payee_id=payee_id,
        currency=currency,
        brought_forward=brought_forward,
        accrued=accrued,
        total=total,
        state=Statement.State.UNAPPROVED if total > 0 else Statement.State.NOTHING_DUE,
    )


def of_same_payee() -> QuerySet[Statement]:
    """For a subquery: the statements with the outer row's payee and currency."""
    return Statement.objects.filter(
        payee=OuterRef("payee"), payee_id=OuterRef("payee_id"), currency=OuterRef("currency")
    )
