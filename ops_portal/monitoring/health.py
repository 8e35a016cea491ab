"""`/healthz` and `/readyz`. Both read our own tables at most, never django-q2's statistics."""

import logging
from collections.abc import Callable
from datetime import datetime

from django.conf import settings
from django.db import Error
from django.db.models import OuterRef, Subquery
from django.http import HttpRequest, HttpResponse, JsonResponse

from refunds.events.config import SERVICE_PREFIX
from sagas import clock
from sagas.figures import live_workers
from sagas.models import SCHEDULED, Service, Step

logger = logging.getLogger(__name__)

View = Callable[[HttpRequest], HttpResponse]


def answer_probes(get_response: View) -> View:
    """Middleware, because a probe comes over plain HTTP with whatever address as its host."""
    probes = {"/healthz": healthz, "/readyz": readyz}
    return lambda request: probes.get(request.path_info, get_response)(request)


def healthz(request: HttpRequest) -> HttpResponse:
    """The web process can serve. It says nothing of the database or the workers."""
    return JsonResponse({"status": "ok"})


def readyz(request: HttpRequest) -> HttpResponse:
    """Refunds are moving."""
    try:
        problems = _problems(clock.now())
    except Error as error:
        logger.warning("The database cannot be read: %s", error)
        problems = ["database_unavailable"]
    if problems:
        return JsonResponse({"status": "failing", "problems": problems}, status=503)
    return JsonResponse({"status": "ok", "problems": []})


def _problems(now: datetime) -> list[str]:
    # A slow listener to events holds up no refund.
    waits = [lag for name, lag in lags(now).items() if not name.startswith(SERVICE_PREFIX)]
    found = {
        "workers_silent": not live_workers(now),
        "work_late": max(waits, default=0) > settings.CONFIG.site.late_after,
    }
    return [problem for problem, is_so in found.items() if is_so]


def lags(now: datetime) -> dict[str, float]:
    """For how many seconds each service's oldest due step has waited for a worker.

    Behind a pause or an open circuit, steps wait on purpose.
    """
    due = Step.objects.filter(SCHEDULED, service=OuterRef("name"), wake_at__lte=now)
    services = Service.objects.filter(paused_at=None, failing_since=None).annotate(
        due_at=Subquery(due.order_by("wake_at").values("wake_at")[:1])
    )
    return {
        name: (now - due_at).total_seconds()
        for name, due_at in services.values_list("name", "due_at")
        if due_at
    }
