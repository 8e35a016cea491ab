"""How many orders are hanging, and why?"""

from datetime import datetime, timedelta
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import dateformat
from django.utils.translation import gettext as _

from refunds.console import overview, queue
from refunds.console.formats import duration
from refunds.console.models import ESCALATED, Case
from refunds.console.views.base import page
from sagas import clock, figures
from sagas.config import engine

CAUSES_SHOWN = 6


def home(request: HttpRequest) -> HttpResponse:
    now = clock.now()
    causes = queue.groups(figures.stuck_steps(now))
    return page(
        request,
        "home",
        title=_("Overview"),
        now=now,
        open=overview.count_orders(overview.open_orders()),
        stuck=overview.count_orders(overview.open_orders().stuck(now)),
        owed=overview.owed(),
        past_due=overview.past_due(now),
        causes=causes[:CAUSES_SHOWN],
        more_causes=len(causes[CAUSES_SHOWN:]),
        escalated=Case.objects.filter(ESCALATED).count(),
        extras=queue.extras(request),
        ages=_age_bars(now),
        refund_time=overview.refund_time(),
        acts=_act_bars(now),
        services=overview.services(),
        workers=figures.live_workers(now),
    )


def age_label(age: overview.Age) -> str:
    span = {"start": duration(timedelta(seconds=age.start))}
    if age.end is None:
        return _("Over %(start)s") % span
    span["end"] = duration(timedelta(seconds=age.end))
    return (_("%(start)s to %(end)s") if age.start else _("Under %(end)s")) % span


def _age_bars(now: datetime) -> list[dict[str, Any]]:
    rows = reverse("admin:sagas_saga_changelist")
    bars = []
    for number, (age, count) in enumerate(overview.open_by_age(now)):
        is_stuck = age.start >= engine().retry.escalate_after
        bars.append(
            {
                "label": age_label(age),
                "value": count,
                "url": f"{rows}?kind=orders&age={number}",
                "tone": "warn" if is_stuck else "",
                "word": _("Stuck") if is_stuck and count else "",
            }
        )
    return bars


def _act_bars(now: datetime) -> list[dict[str, Any]]:
    rows = reverse("admin:acts_act_changelist")
    return [
        {
            "label": dateformat.format(start, "F Y"),
            "value": count,
            "url": f"{rows}?state__exact=done&month={start:%Y-%m}",
        }
        for start, count in overview.acts_by_month(now)
    ]
