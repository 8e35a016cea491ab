"""One saga's page."""

from datetime import datetime
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from refunds.acts.models import Act
from refunds.compensation.models import Accrual, Statement
from refunds.console import story, triage
from refunds.console.models import Case
from refunds.console.views.base import page, user_of
from refunds.models import Cancellation, Order, Refund
from refunds.operations import offered, suggestion
from refunds.status import ORDER_SAGAS
from sagas import clock
from sagas.models import Saga, Service


def saga_page(request: HttpRequest, pk: int) -> HttpResponse:
    saga, now = get_object_or_404(Saga, pk=pk), clock.now()
    form = triage.TriageForm(request.POST or None)
    if form.is_valid():
        form.save([saga.pk], user_of(request))
        messages.success(request, form.confirmation())
        return redirect(request.path)

    is_order = saga.kind in ORDER_SAGAS
    return page(
        request,
        "saga",
        title=saga.subject,
        now=now,
        saga=saga,
        stuck=Saga.objects.stuck(now).filter(pk=pk).exists(),
        order=Order.objects.filter(order_id=saga.subject).first() if is_order else None,
        cancellation=Cancellation.objects.select_related("order").filter(saga=saga).first(),
        refunds=Refund.objects.filter(step__saga=saga).select_related("payment").order_by("pk"),
        accruals=Accrual.objects.filter(cancellation__saga=saga).order_by("pk"),
        statement=Statement.objects.filter(payouts__saga=saga).first(),
        steps=_steps(request, saga, now),
        waiting=[act for act in story.acts_of(saga) if act.state == Act.State.WAITING],
        timeline=story.timeline(saga),
        case=Case.objects.filter(saga=saga).first(),
        form=form,
    )


def _steps(request: HttpRequest, saga: Saga, now: datetime) -> list[dict[str, Any]]:
    services = Service.objects.in_bulk(field_name="name")
    rows = []
    for step in saga.steps.order_by("pk"):
        safe, asked = offered(step, now), step.is_open and bool(story.requests_about(step))
        rows.append(
            {
                "step": step,
                "next": story.what_next(step, services.get(step.service), now),
                "awaits_approval": asked,
                "suggested": None if asked else suggestion(step, safe),
                "operations": [each for each in safe if request.user.has_perm(each.permission)],
            }
        )
    return rows
