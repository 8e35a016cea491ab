"""Requests that wait for a second person, from any app, and the page of one act."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Count, Exists, OuterRef, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from refunds.acts import workflow
from refunds.acts.base import registry
from refunds.acts.models import Act
from refunds.acts.roles import APPROVE
from refunds.acts.second_person import objection
from refunds.console import describing, queue, story
from refunds.console.triage import WORKS_THE_QUEUE
from refunds.console.views.base import complain, page, require, user_of
from refunds.console.views.bulk import BULK, count_stopped, refunds_by_status
from refunds.models import Payment
from refunds.operations import StepOperation
from refunds.operations.orders import RefundPart, Withdraw
from refunds.reasons import Need
from sagas.models import NEEDS_PERSON, OPEN_STEP, Attempt, Saga, Service, Step
from sagas.store import NotAllowed

MOST_SHOWN = 100
WAITING = Act.objects.filter(state=Act.State.WAITING)
# The refunds that the brake has stopped.
HELD = Step.objects.filter(NEEDS_PERSON, attention=Need.RELEASE)


class DecisionForm(forms.Form):
    decision = forms.ChoiceField(choices=[("approve", ""), ("reject", "")])
    note = forms.CharField(required=False, max_length=2000)


def approvals(request: HttpRequest) -> HttpResponse:
    require(request, *WORKS_THE_QUEUE)
    # Found first, since SQLite would rather walk the whole table in the order asked for.
    waiting = Act.objects.filter(pk__in=WAITING.values("pk"))
    acts = waiting.select_related("actor").order_by("pk")[:MOST_SHOWN]
    return page(
        request,
        "approvals",
        title=_("Approvals"),
        requests=[_card(request, act) for act in acts],
        held=queue.groups(HELD.all()),
    )


def count_waiting() -> int:
    return WAITING.count() + HELD.count()


@require_POST
def decide(request: HttpRequest, pk: int) -> HttpResponse:
    if request.POST.get("decision") == "take_back":
        return _take_back(request, pk)
    require(request, APPROVE)
    act, form = get_object_or_404(Act, pk=pk), DecisionForm(request.POST)
    if not form.is_valid():
        complain(request, form)
        return redirect("admin:approvals")
    approve, note = form.cleaned_data["decision"] == "approve", form.cleaned_data["note"]
    try:
        act = workflow.decide(pk, user=user_of(request), approve=approve, note=note)
    except NotAllowed as refusal:
        messages.error(request, str(refusal))
        return redirect("admin:acts_act_change", pk)

    names = {"act": describing.label_of(act), "subject": act.subject}
    if act.state == Act.State.VOID:
        messages.warning(request, _("Things have changed since it was asked, so nothing was done."))
    elif approve:
        messages.success(request, _("Approved: %(act)s, %(subject)s.") % names)
    else:
        messages.success(request, _("Rejected: %(act)s, %(subject)s.") % names)
    return redirect("admin:acts_act_change", pk) if act.result else redirect("admin:approvals")


def _take_back(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, *WORKS_THE_QUEUE)
    try:
        workflow.take_back(pk, user=user_of(request))
    except NotAllowed as refusal:
        messages.error(request, str(refusal))
    return redirect("admin:acts_act_change", pk)


def act_page(request: HttpRequest, pk: int) -> HttpResponse:
    act = get_object_or_404(Act, pk=pk)
    progress = _progress(act) if act.operation in BULK and act.state == Act.State.DONE else None
    return page(
        request, "act", title=describing.label_of(act), card=_card(request, act), progress=progress
    )


def _card(request: HttpRequest, act: Act) -> dict[str, Any]:
    card: dict[str, Any] = {
        "act": act,
        "objection": objection(act.actor, user_of(request)),
        "params": describing.describe_params(act),
        "facts": describing.describe(act.facts, describing.currency_of(act)),
        "result": [] if act.operation in BULK else describing.describe_result(act),
    }
    if act.saga_id:
        card["link"] = reverse("admin:sagas_saga_change", args=[act.saga_id])
    elif page_of := describing.PAGES.get(act.operation):
        card["link"] = page_of(act.target)
    if isinstance(registry.get(act.operation), StepOperation):
        step = Step.objects.get(pk=int(act.target))
        card["facts"] = story.about(step) + card["facts"]
        card["rivals"] = [other for other in story.requests_about(step) if other != act]
    if act.operation == RefundPart.name:
        payment = Payment.objects.get(pk=int(act.target))
        card["facts"] = story.about_payment(payment) + card["facts"]
        card["link"] = reverse("admin:refunds_order_change", args=[payment.order_id])
    if act.operation == Withdraw.name:
        card["sagas"] = Saga.objects.filter(pk__in=act.params["sagas"]).order_by("pk")
        card["refunds"] = refunds_by_status(act.params["sagas"])
        card["stopped"] = count_stopped(act.params["sagas"])
    return card


def _progress(act: Act) -> dict[str, Any]:
    """Read from the steps themselves, so it is true whichever worker does the work."""
    steps = Step.objects.filter(pk__in=act.result["steps"])
    tried = Exists(Attempt.objects.filter(step=OuterRef("pk"), recorded_at__gt=act.requested_at))
    queued = OPEN_STEP & Q(wake_at__isnull=False) & ~Q(tried)
    counts = steps.aggregate(
        total=Count("pk"),
        finished=Count("pk", filter=~OPEN_STEP),
        queued=Count("pk", filter=queued),
        stuck=Count("pk", filter=NEEDS_PERSON & ~queued),
    )
    settled = counts["finished"] + counts["stuck"]
    return counts | {
        "settled": settled,
        "retrying": counts["total"] - settled - counts["queued"],
        "services": Service.objects.filter(name__in=steps.filter(OPEN_STEP).values("service")),
    }
