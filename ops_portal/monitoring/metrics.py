"""`/metrics`. Every figure is read from the database, so any web process gives the same ones.

Each query reads open or recent work only, however long the history is.
"""

import math
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import Any

from django.db.models import Count, Min, Q
from django.http import HttpResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.views import APIView

from ops_portal.monitoring import health
from refunds.api.models import Scope
from refunds.console import overview
from refunds.events.causes import stuck_by_cause
from refunds.models import Refund
from sagas import clock, figures
from sagas.config import engine
from sagas.definitions import registry
from sagas.models import OPEN_STEP, Attempt, Saga, Service, Step
from sagas.states import State

# Each bucket's label, and the age in seconds at which it begins.
AGES = {"0-1m": 0, "1-5m": 60, "5-30m": 300, "30m-3h": 1800, "3-24h": 10800, "24h+": 86400}
RECENT_CALLS = timedelta(minutes=5)
RECENT_REFUNDS = timedelta(hours=1)
MAX_REFUNDS_TIMED = 10_000
QUANTILES = (0.5, 0.9, 0.99)


class AnyAccept(DefaultContentNegotiation):
    """Prometheus asks for formats that the API has no renderer for. Errors stay JSON."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class Metrics(APIView):
    scope = Scope.METRICS
    schema = None
    content_negotiation_class = AnyAccept

    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(generate_latest(Figures()), content_type=CONTENT_TYPE_PLAIN_0_0_4)


class Figures(Collector):
    def collect(self) -> Iterator[Metric]:
        now = clock.now()
        for group in (_sagas, _money, _refund_time, _calls, _workers):
            yield from group(now)


def _sagas(now: datetime) -> Iterator[Metric]:
    starts = [now - timedelta(seconds=age) for age in AGES.values()]
    buckets = {
        label: Count(
            "pk", filter=Q(started_at__lte=newest) & (Q(started_at__gt=oldest) if oldest else Q())
        )
        for label, newest, oldest in zip(AGES, starts, [*starts[1:], None], strict=True)
    }
    rows = Saga.objects.open().values("kind").annotate(first=Min("started_at"), **buckets)
    kinds: dict[str, Any] = {kind: {} for kind in registry} | {row["kind"]: row for row in rows}
    yield _gauge(
        "open_sagas",
        "Open sagas, by how long they have been open.",
        {(kind, age): row.get(age, 0) for kind, row in kinds.items() for age in AGES},
        "kind",
        "age",
    )
    yield _gauge(
        "oldest_open_saga_seconds",
        "The age of the oldest open saga.",
        {kind: (now - row.get("first", now)).total_seconds() for kind, row in kinds.items()},
        "kind",
    )
    stuck = dict(Saga.objects.stuck(now).values_list("kind").annotate(Count("pk")))
    yield _gauge("stuck_sagas", "Stuck sagas.", dict.fromkeys(kinds, 0) | stuck, "kind")
    yield _gauge(
        "stuck_by_cause",
        "Stuck sagas by cause. One with several causes counts under each.",
        stuck_by_cause(now),
        "service",
        "cause",
    )
    unknown = Step.objects.filter(OPEN_STEP, state=State.UNKNOWN)
    yield _gauge(
        "unknown_outcomes",
        "Steps whose last send may or may not have gone through.",
        _each_service(dict(unknown.values_list("service").annotate(Count("pk")))),
        "service",
    )


def _money(now: datetime) -> Iterator[Metric]:
    owed = Refund.objects.filter(overview.OWED)
    amounts = dict(overview.owed())
    yield _gauge("owed_minor_units", "Money promised and not yet confirmed.", amounts, "currency")
    yield _gauge("refunds_owed", "Refunds promised and not yet confirmed.", {(): owed.count()})
    past_due = overview.past_due(now)
    yield _gauge("refunds_past_due", "Unpaid promises past their deadline.", {(): past_due})


def _refund_time(now: datetime) -> Iterator[Metric]:
    paid = Refund.objects.filter(paid_at__gt=now - RECENT_REFUNDS).order_by("-paid_at")
    times = sorted(
        (paid_at - promised_at).total_seconds()
        for promised_at, paid_at in paid.values_list("promised_at", "paid_at")[:MAX_REFUNDS_TIMED]
        if paid_at
    )
    yield _gauge(
        "refund_time_seconds",
        "From promise to confirmation, over the refunds confirmed in the last hour.",
        {f"{q * 100:g}": times[math.ceil(q * len(times)) - 1] for q in QUANTILES if times},
        "percentile",
    )
    yield _gauge(
        "refund_time_mean_seconds",
        "The mean of the same times.",
        {(): sum(times) / len(times)} if times else {},
    )


def _calls(now: datetime) -> Iterator[Metric]:
    # Ids grow with time, so walking back from the newest needs no index on a much-written table.
    older = Attempt.objects.filter(recorded_at__lte=now - RECENT_CALLS).values_list("pk", flat=True)
    recent = Attempt.objects.filter(pk__gt=older.order_by("-pk").first() or 0)
    rows = recent.values_list("step__service", "call", "verdict").annotate(Count("pk"))
    yield _gauge(
        "recent_attempts",
        "Attempts recorded in the last five minutes.",
        {(service, call, outcome): count for service, call, outcome, count in rows},
        "service",
        "call",
        "outcome",
    )
    services = list(Service.objects.filter(name__in=engine().services))
    yield _gauge(
        "circuit_open",
        "1 while the service's circuit is open.",
        _each_service({each.name: each.circuit_is_open for each in services}),
        "service",
    )
    yield _gauge(
        "service_paused",
        "1 while an operator has paused the service.",
        _each_service({each.name: bool(each.paused_at) for each in services}),
        "service",
    )


def _workers(now: datetime) -> Iterator[Metric]:
    yield _gauge("workers", "Worker processes with a heartbeat.", {(): figures.live_workers(now)})
    yield _gauge(
        "worker_lag_seconds",
        "How long the oldest due step has waited for a worker.",
        _each_service(health.lags(now)),
        "service",
    )


def _each_service(values: Mapping[str, float]) -> dict[str, float]:
    return {**dict.fromkeys(engine().services, 0), **values}


def _gauge(name: str, meaning: str, values: Mapping[Any, float], *labels: str) -> Metric:
    gauge = GaugeMetricFamily(f"ops_portal_{name}", meaning, labels=labels)
    for key, value in sorted(values.items()):
        gauge.add_metric(key if isinstance(key, tuple) else [key], value)
    return gauge
