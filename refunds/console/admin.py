"""The lists. A row opens one of the console's own pages, never an edit form."""

from typing import Any, ClassVar

from django.contrib import admin
from django.db.models import BooleanField, ExpressionWrapper, Prefetch, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.html import format_html, format_html_join
from django.utils.text import Truncator
from django.utils.translation import gettext_lazy as _

from refunds.acts.models import Act
from refunds.acts.roles import SUPPORT
from refunds.console import describing, filters, navigation, overview, story
from refunds.console.formats import moment
from refunds.console.readonly import ReadOnlyAdmin, badge
from refunds.console.search import find_orders
from refunds.console.triage import WORKS_THE_QUEUE
from refunds.console.views import approvals, saga, support
from refunds.console.views.base import require
from refunds.console.views.bulk import BULK
from refunds.models import Order, Refund
from refunds.money import format_money
from sagas import clock
from sagas.models import OPEN_STEP, Saga, Step, is_stuck

WORK, RECORDS = _("Work"), _("Records")

navigation.pages[:0] = [
    navigation.Page(WORK, _("Overview"), "admin:index", WORKS_THE_QUEUE),
    navigation.Page(WORK, _("Stuck queue"), "admin:queue", WORKS_THE_QUEUE),
    navigation.Page(
        WORK, _("Approvals"), "admin:approvals", WORKS_THE_QUEUE, approvals.count_waiting
    ),
    navigation.Page(WORK, _("Find an order"), "admin:search", (SUPPORT,)),
    navigation.Page(RECORDS, _("Sagas"), "admin:sagas_saga_changelist", WORKS_THE_QUEUE),
    navigation.Page(RECORDS, _("Refunds"), "admin:refunds_refund_changelist", WORKS_THE_QUEUE),
    navigation.Page(RECORDS, _("Manual acts"), "admin:acts_act_changelist", WORKS_THE_QUEUE),
]


class ConsoleAdmin(ReadOnlyAdmin):
    permissions: ClassVar[tuple[str, ...]] = WORKS_THE_QUEUE
    change_list_template = "console/list.html"

    def show(self, request: HttpRequest, pk: int) -> HttpResponse:
        raise NotImplementedError

    def change_view(
        self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        require(request, *self.permissions)
        if not (object_id.isdecimal() and len(object_id) < 19):
            raise Http404
        return self.show(request, int(object_id))


@admin.register(Saga)
class SagaAdmin(ConsoleAdmin):
    change_list_template = "console/sagas.html"
    list_display = ("subject", "kind_of", "status", "waiting_for", "started")
    list_filter = (
        filters.SagaStatus,
        filters.SagaKind,
        filters.Window,
        filters.OpenFor,
        filters.WaitingFor,
        filters.CancelledBy,
    )
    search_fields = ("subject",)
    search_help_text = _("An order, customer, phone, payment or refund, or a saga's exact subject.")

    def show(self, request: HttpRequest, pk: int) -> HttpResponse:
        return saga.saga_page(request, pk)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Saga]:
        open_steps = Prefetch("steps", Step.objects.filter(OPEN_STEP).order_by("pk"), "open_steps")
        stuck = ExpressionWrapper(is_stuck(clock.now()), BooleanField())
        return Saga.objects.annotate(stuck=stuck).prefetch_related(open_steps)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Saga], search_term: str
    ) -> tuple[QuerySet[Saga], bool]:
        if not search_term.strip():
            return queryset, False
        orders = [order.order_id for order in find_orders(search_term)]
        return queryset.filter(subject__in=[search_term.strip(), *orders]), False

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        allowed = [
            each for each, _single in BULK.values() if request.user.has_perm(each.permission)
        ]
        return super().changelist_view(request, {"operations": allowed})

    @admin.display(description=_("kind"))
    def kind_of(self, saga: Saga) -> str:
        return story.kind_label(saga.kind)

    @admin.display(description=_("state"))
    def status(self, saga: Any) -> str:
        if saga.stuck:
            return badge(_("Stuck"), "warn")
        return badge(saga.get_state_display(), story.STATE_TONES.get(saga.state, ""))

    @admin.display(description=_("waiting for"))
    def waiting_for(self, saga: Any) -> str:
        steps = ((story.step_label(step.name), story.trouble(step)) for step in saga.open_steps)
        return format_html_join("", '<div>{} <span class="quiet">{}</span></div>', steps) or "—"

    @admin.display(description=_("started"))
    def started(self, saga: Saga) -> str:
        return format_html('<span class="nowrap">{}</span>', moment(saga.started_at))


@admin.register(Order)
class OrderAdmin(ConsoleAdmin):
    """Orders are found, not browsed."""

    permissions = (SUPPORT,)

    def show(self, request: HttpRequest, pk: int) -> HttpResponse:
        return support.order_page(request, pk)

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return redirect("admin:search")

    def get_model_perms(self, request: HttpRequest) -> dict[str, bool]:
        return {}


@admin.register(Refund)
class RefundAdmin(ConsoleAdmin):
    list_display = ("order", "provider", "money", "state", "promised", "due", "confirmed")
    list_filter = (filters.RefundStatus,)

    def show(self, request: HttpRequest, pk: int) -> HttpResponse:
        return redirect("admin:sagas_saga_change", get_object_or_404(Refund, pk=pk).step.saga_id)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Refund]:
        late = ExpressionWrapper(overview.OWED & Q(due_by__lt=clock.now()), BooleanField())
        return Refund.objects.annotate(late=late).select_related("payment__order")

    @admin.display(description=_("order"))
    def order(self, refund: Refund) -> str:
        return refund.payment.order.order_id

    @admin.display(description=_("provider"))
    def provider(self, refund: Refund) -> str:
        return refund.payment.provider

    @admin.display(description=_("amount"))
    def money(self, refund: Refund) -> str:
        return format_html(
            '<div class="num">{}</div>', format_money(refund.amount, refund.currency)
        )

    @admin.display(description=_("status"))
    def state(self, refund: Any) -> str:
        if refund.late:
            return badge(_("Past due"), "warn")
        return badge(refund.get_status_display(), story.STATE_TONES.get(refund.status, ""))

    @admin.display(description=_("promised"))
    def promised(self, refund: Refund) -> str:
        return moment(refund.promised_at)

    @admin.display(description=_("due by"))
    def due(self, refund: Refund) -> str:
        return moment(refund.due_by)

    @admin.display(description=_("confirmed"))
    def confirmed(self, refund: Refund) -> str:
        return moment(refund.paid_at)


@admin.register(Act)
class ActAdmin(ConsoleAdmin):
    list_display = ("label", "subject", "status", "actor", "approver", "requested", "why")
    list_filter = ("state", filters.Month)
    list_select_related = ("actor", "approver")

    def show(self, request: HttpRequest, pk: int) -> HttpResponse:
        return approvals.act_page(request, pk)

    @admin.display(description=_("act"))
    def label(self, act: Act) -> str:
        return describing.label_of(act)

    @admin.display(description=_("state"))
    def status(self, act: Act) -> str:
        return badge(act.get_state_display(), story.STATE_TONES.get(act.state, ""))

    @admin.display(description=_("requested"))
    def requested(self, act: Act) -> str:
        return moment(act.requested_at)

    @admin.display(description=_("reason"))
    def why(self, act: Act) -> str:
        return Truncator(act.reason).chars(80)
