"""Support's two pages: the search, and an order."""

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _

from refunds.acts.models import Act
from refunds.acts.roles import SUPPORT
from refunds.console import story, triage
from refunds.console.customer import OrderView
from refunds.console.models import ESCALATED, Case, Note
from refunds.console.search import MOST_RESULTS, find_orders
from refunds.console.views.base import complain, has_any, page, require, user_of
from refunds.models import Order
from refunds.operations.orders import RefundPart
from refunds.status import ORDER_SAGAS
from sagas import clock
from sagas.models import Saga

SHOWN_TO_SUPPORT = (*triage.OPEN_TO_SUPPORT, Note.Kind.ANSWER)


class SearchForm(forms.Form):
    q = forms.CharField(required=False, max_length=300)


def search(request: HttpRequest) -> HttpResponse:
    require(request, SUPPORT)
    form = SearchForm(request.GET)
    complain(request, form)
    text = form.cleaned_data.get("q", "")
    orders = find_orders(text)
    if len(orders) == 1:
        return redirect("admin:refunds_order_change", orders[0].pk)
    return page(
        request,
        "search",
        title=_("Find an order"),
        text=text,
        results=OrderView.of(orders, clock.now()),
        has_more=len(orders) == MOST_RESULTS,
    )


def order_page(request: HttpRequest, pk: int) -> HttpResponse:
    order = get_object_or_404(Order, pk=pk)
    sagas = list(Saga.objects.filter(subject=order.order_id, kind__in=ORDER_SAGAS).order_by("pk"))
    form = triage.TriageForm(request.POST or None)
    if form.is_valid():
        if form.cleaned_data["kind"] not in triage.OPEN_TO_SUPPORT:
            raise PermissionDenied
        # With the saga that ops would look at: the latest that is open, or else the latest.
        saga = max(sagas, key=lambda saga: (not saga.closed_at, saga.pk))
        form.save([saga.pk], user_of(request))
        messages.success(request, form.confirmation())
        return redirect(request.path)

    [view] = OrderView.of([order], clock.now())
    notes = Note.objects.filter(saga__in=sagas, kind__in=SHOWN_TO_SUPPORT).select_related("author")
    return page(
        request,
        "order",
        title=order.order_id,
        order=order,
        view=view,
        sagas=sagas,
        waiting=Act.objects.filter(
            operation=RefundPart.name, subject=order.order_id, state=Act.State.WAITING
        ),
        sees_sagas=has_any(request, triage.WORKS_THE_QUEUE),
        escalated=Case.objects.filter(ESCALATED, saga__in=sagas).exists(),
        timeline=[story.note_entry(note) for note in notes.order_by("pk")],
        form=form,
    )
