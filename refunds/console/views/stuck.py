"""The stuck queue, and the page of one cause in it."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from refunds.acts.models import Act
from refunds.config import business
from refunds.console import queue, triage
from refunds.console.models import ESCALATED, Case, Note
from refunds.console.views.base import complain, page, require, user_of
from refunds.operations import bulk, offered, suggestion
from refunds.outside import Position
from refunds.reasons import Need
from refunds.refunding import is_refund
from sagas import clock, figures
from sagas.models import Service, Step
from sagas.store.steering import RETRYABLE

ROWS_IN_QUEUE = 5
ROWS_IN_PAGE = 100
# Past these, a cause shows its totals and a link.
CAUSES_WITH_ROWS = 20
ESCALATIONS_SHOWN = 100

TABS = {
    "": gettext_lazy("To do"),
    "mine": gettext_lazy("Mine"),
    "free": gettext_lazy("Nobody's"),
    "snoozed": gettext_lazy("Snoozed"),
    "all": gettext_lazy("Everything"),
}


def stuck_queue(request: HttpRequest) -> HttpResponse:
    require(request, *triage.WORKS_THE_QUEUE)
    now = clock.now()
    steps = figures.stuck_steps(now).filter(_in_tab(request, now, "saga__case__"))
    causes = _causes(request, queue.groups(steps))
    for cause in causes[:CAUSES_WITH_ROWS]:
        cause["rows"] = _rows(request, _listed(cause["group"].among(steps))[:ROWS_IN_QUEUE], now)
    return page(
        request,
        "queue",
        title=_("Stuck queue"),
        now=now,
        tabs=TABS,
        tab=_tab(request),
        kitchens=[cause for cause in causes if cause["group"].kitchens],
        causes=[cause for cause in causes if not cause["group"].kitchens],
        escalations=_escalations(request, now),
        extras=queue.extras(request),
    )


def one_cause(request: HttpRequest) -> HttpResponse:
    require(request, *triage.WORKS_THE_QUEUE)
    now = clock.now()
    steps = steps_of_cause(request, now)
    form = triage.TriageForm(request.POST or None)
    if request.method == "POST" and _share_out(request, form, steps):
        return redirect(request.get_full_path())

    if not (causes := _causes(request, queue.groups(steps))):
        messages.info(request, _("This cause has nothing left to show."))
        return redirect("admin:queue")
    pages = Paginator(_listed(steps), ROWS_IN_PAGE)
    pages.count = sum(cause["group"].count for cause in causes)
    rows = pages.get_page(request.GET.get("page"))
    return page(
        request,
        "cause",
        title=causes[0]["group"].cause,
        now=now,
        cause=causes[0] | {"rows": _rows(request, rows, now)},
        rows=rows,
        form=form,
    )


def steps_of_cause(request: HttpRequest, now: datetime) -> QuerySet[Step]:
    group = cause_asked_for(request)
    return group.among(figures.stuck_steps(now)).filter(_in_tab(request, now, "saga__case__"))


def cause_asked_for(request: HttpRequest) -> queue.Group:
    query = request.GET
    service, need = query.get("service", ""), query.get("need", "")
    errors = query.getlist("error", [""])
    if any("\0" in text for text in (service, need, *errors)):
        raise Http404
    return queue.Group(service, need, errors)


def _share_out(request: HttpRequest, form: triage.TriageForm, steps: QuerySet[Step]) -> bool:
    ticked = {int(pk) for pk in request.POST.getlist("saga") if pk.isdecimal() and len(pk) < 19}
    sagas = set(steps.filter(saga__in=ticked).values_list("saga", flat=True))
    if not sagas:
        messages.error(request, _("Tick at least one row that is still stuck."))
    elif not form.is_valid():
        complain(request, form)
    else:
        form.save(sagas, user_of(request))
        messages.success(request, form.confirmation())
        return True
    return False


def _tab(request: HttpRequest) -> str:
    tab = request.GET.get("tab", "")
    return tab if tab in TABS else ""


def _in_tab(request: HttpRequest, now: datetime, case: str) -> Q:
    """`case` is the path from the rows to their `Case`."""
    snoozed = Q(**{f"{case}snoozed_until__gt": now})
    return {
        "": ~snoozed,
        "mine": ~snoozed & Q(**{f"{case}owner": request.user}),
        "free": ~snoozed & Q(**{f"{case}owner": None}),
        "snoozed": snoozed,
        "all": Q(),
    }[_tab(request)]


def _causes(request: HttpRequest, groups: list[queue.Group]) -> list[dict[str, Any]]:
    services = Service.objects.in_bulk(field_name="name")
    return [
        {
            "group": group,
            "query": f"{group.query}&tab={_tab(request)}",
            "service": services.get(group.service),
            "operations": [op for op in _could_help(group) if request.user.has_perm(op.permission)],
        }
        for group in groups
    ]


def _could_help(group: queue.Group) -> list[bulk.BulkOperation]:
    """The preview behind each says for which steps it is safe."""
    helps = {
        bulk.RetryAll(): group.need in RETRYABLE,
        bulk.CheckAll(): group.in_doubt and group.service in business().providers,
        bulk.ReleaseAll(): group.need == Need.RELEASE,
    }
    return [operation for operation in helps if helps[operation]]


def _listed(steps: QuerySet[Step]) -> QuerySet[Any]:
    # Prefetched, since joins would be made for every step before a few are picked.
    related = queue.with_money(steps).prefetch_related("saga__cancellation", "saga__case__owner")
    return related.order_by("saga", "pk")  # Oldest first, in the order of an index.


def _rows(request: HttpRequest, steps: Iterable[Step], now: datetime) -> list[dict[str, Any]]:
    asked = set(Act.objects.filter(state=Act.State.WAITING).values_list("saga", "target"))
    steps = list(steps)
    Position.preload([step for step in steps if is_refund(step)])
    rows = []
    for step in steps:
        suggested = suggestion(step, offered(step, now))
        may = suggested and request.user.has_perm(suggested.permission)
        rows.append(
            {
                "step": step,
                "suggested": suggested if may else None,
                "awaits_approval": (step.saga_id, str(step.pk)) in asked,
            }
        )
    return rows


def _escalations(request: HttpRequest, now: datetime) -> list[tuple[Case, Note | None]]:
    escalated = Case.objects.filter(ESCALATED, _in_tab(request, now, ""))
    cases = escalated.select_related("saga", "owner").order_by("escalated_at")[:ESCALATIONS_SHOWN]
    notes = Note.objects.filter(saga__in=[case.pk for case in cases], kind=Note.Kind.ESCALATE)
    latest = {note.saga_id: note for note in notes.select_related("author").order_by("pk")}
    return [(case, latest.get(case.pk)) for case in cases]
