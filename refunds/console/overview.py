"""The home page's figures. Each reads open work, or a bounded slice of the latest."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from math import ceil
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet, Sum, TextField
from django.db.models.functions import Cast, TruncMonth
from django.utils import timezone

from refunds.acts.models import Act
from refunds.config import business
from refunds.models import Refund, Repayment
from refunds.models.payments import BY_SOMEONE_ELSE
from refunds.status import ORDER_SAGAS
from sagas.config import engine
from sagas.definitions import LOCAL
from sagas.models import OPEN_STEP, Saga, SagaQuerySet, Service, Step

OWED = Q(paid_at=None, withdrawn_at=None)
REFUNDS_TIMED = 5000
MONTHS_SHOWN = 6


class Age(NamedTuple):
    """A band of ages, in seconds. The oldest has no end."""

    start: float
    end: float | None

    def holds(self, now: datetime) -> Q:
        old_enough = Q(started_at__lte=now - timedelta(seconds=self.start)) if self.start else Q()
        too_old = Q(started_at__lte=now - timedelta(seconds=self.end)) if self.end else Q()
        return old_enough & ~too_old


class RefundTime(NamedTuple):
    refunds: int
    mean: timedelta
    p50: timedelta
    p99: timedelta


@dataclass(frozen=True)
class ServiceHealth:
    service: Service
    waiting: int
    configured: bool


def open_orders() -> SagaQuerySet:
    return Saga.objects.open().filter(kind__in=ORDER_SAGAS)


def count_orders(sagas: QuerySet[Saga]) -> int:
    # Cast, or SQLite would walk the index of all subjects to tell them apart.
    orders = Count(Cast("subject", TextField()), distinct=True)
    return int(sagas.aggregate(orders=orders)["orders"])


def ages() -> list[Age]:
    """One band begins where a saga turns orange."""
    edges = sorted({0, 300, 900, 7200, 86400, engine().retry.escalate_after})
    return [*(Age(start, end) for start, end in pairwise(edges)), Age(edges[-1], None)]


def open_by_age(now: datetime) -> list[tuple[Age, int]]:
    bands = ages()
    counts = open_orders().aggregate(
        **{f"band{n}": Count("pk", filter=age.holds(now)) for n, age in enumerate(bands)}
    )
    return [(age, counts[f"band{n}"]) for n, age in enumerate(bands)]


def owed() -> list[tuple[str, int]]:
    """Promised and not confirmed, less what is paid of those that we share with someone else."""
    refunds = Refund.objects.filter(OWED)
    totals = dict(refunds.values_list("currency").annotate(Sum("amount")))
    shared = Repayment.objects.filter(BY_SOMEONE_ELSE, refund__paid_at=None).values("refund")
    covered = Repayment.objects.filter(refund__in=shared, failed_at=None).exclude(paid_at=None)
    for currency, amount in covered.values_list("refund__currency").annotate(Sum("amount")):
        totals[currency] = totals.get(currency, amount) - amount
    return sorted(totals.items())


def past_due(now: datetime) -> int:
    return Refund.objects.filter(OWED, due_by__lt=now).count()


def refund_time() -> RefundTime | None:
    """From the promise to the provider's confirmation."""
    latest = Refund.objects.filter(paid_at__isnull=False).order_by("-promised_at")[:REFUNDS_TIMED]
    pairs = latest.values_list("promised_at", "paid_at")
    times = sorted(paid - promised for promised, paid in pairs if paid)
    if not (count := len(times)):
        return None
    p50, p99 = (times[ceil(count * percent / 100) - 1] for percent in (50, 99))
    return RefundTime(count, sum(times, timedelta()) / count, p50, p99)


def months(now: datetime) -> list[datetime]:
    """When each of the latest months began, this one first."""
    starts = [timezone.localtime(now).replace(day=1, hour=0, minute=0, second=0, microsecond=0)]
    while len(starts) < MONTHS_SHOWN:
        starts.append((starts[-1] - timedelta(days=1)).replace(day=1))
    return starts


def acts_by_month(now: datetime) -> list[tuple[datetime, int]]:
    starts = months(now)
    done = Act.objects.filter(state=Act.State.DONE, requested_at__gte=starts[-1])
    counts = dict(done.values_list(TruncMonth("requested_at")).annotate(Count("pk")))
    return [(start, counts.get(start, 0)) for start in starts]


def configured_services() -> list[str]:
    enabled = [name for name, service in business().services.items() if service.enabled]
    return sorted([*enabled, *business().providers])


def services() -> list[ServiceHealth]:
    """Those in trouble first."""
    waiting = dict(Step.objects.filter(OPEN_STEP).values_list("service").annotate(Count("pk")))
    known = Service.objects.in_bulk(field_name="name")
    configured = set(configured_services())
    paused = {name for name, service in known.items() if service.paused_at}
    rows = [
        ServiceHealth(known.get(name, Service(name=name)), waiting.get(name, 0), name in configured)
        for name in sorted((configured | paused | set(waiting)) - {LOCAL})
    ]
    return sorted(
        rows,
        key=lambda row: (not (row.service.paused_at or row.service.circuit_is_open), -row.waiting),
    )
