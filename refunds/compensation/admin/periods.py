"""Closing a period, then approving and paying its statements."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, Q, Sum
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, reverse_lazy
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from refunds.acts.base import Json
from refunds.acts.models import Act
from refunds.acts.roles import FINANCE
from refunds.compensation import closing, paying
from refunds.compensation.admin import reports
from refunds.compensation.admin.base import (
    EXTENSION,
    ID,
    DayField,
    FinanceAdmin,
    FinanceView,
    page_of,
)
from refunds.compensation.admin.statements import state_badge
from refunds.compensation.days import day_of
from refunds.compensation.models import PayoutFile, Period, Statement
from refunds.compensation.operations import (
    AdjustAccrual,
    ApproveStatements,
    ClosePeriod,
    MarkFilePaid,
    PayStatements,
    RecordAccrual,
    ReverseAccrual,
)
from refunds.console import navigation
from refunds.console.formats import moment
from refunds.console.operating import OperationForm
from refunds.console.readonly import badge
from refunds.exports import tables
from refunds.exports.writing import download
from sagas import clock


class CloseForm(OperationForm):
    last_day = DayField(
        label=_("Last day"),
        initial=lambda: day_of(clock.now()) - timedelta(days=1),
        help_text=_("If you choose today, the period ends now."),
    )

    def params(self) -> Json:
        return {"last_day": self.cleaned_data["last_day"].isoformat()}


class CloseView(FinanceView):
    operation, form_class = ClosePeriod(), CloseForm
    back_url = reverse_lazy("admin:compensation_period_changelist")

    def get_target(self) -> str:
        return "next"

    def notice(self) -> object:
        corrections = [each.name for each in (RecordAccrual, AdjustAccrual, ReverseAccrual)]
        waiting = Act.objects.filter(operation__in=corrections, state=Act.State.WAITING)
        return waiting.exists() and _(
            "Corrections to the ledger are waiting for approval. This period will not have them."
        )

    def get_done_url(self, act: Act) -> str:
        return page_of("period", Period.objects.get(last_day=act.params["last_day"]).pk)


class StatementsView(FinanceView):
    def get_back_url(self) -> str:
        period, _colon, statement = self.get_target().partition(":")
        return page_of("statement", statement) if statement else page_of("period", period)


class PayView(StatementsView):
    def notice(self) -> object:
        if paying.has_payout_service():
            return _("The payout service transfers the money at once.")
        return _("No payout service is configured, so you get a file to take to the bank.")


class MarkPaidView(FinanceView):
    operation = MarkFilePaid()

    def extra_fields(self) -> dict[str, forms.Field]:
        return {"reference": forms.CharField(label=_("The bank's reference"), max_length=200)}

    def get_back_url(self) -> str:
        return page_of("period", self.sight.target.period_id)


@admin.register(Period)
class PeriodAdmin(FinanceAdmin):
    change_list_template = "finance/periods.html"
    detail_template = "finance/period.html"
    list_display = ("__str__", "starts", "ends", "closed")

    @admin.display(description=_("from"))
    def starts(self, period: Period) -> str:
        return moment(period.starts_at)

    @admin.display(description=_("until"))
    def ends(self, period: Period) -> str:
        return moment(period.ends_at)

    @admin.display(description=_("closed"))
    def closed(self, period: Period) -> str:
        return moment(period.closed_at) if period.closed_at else badge(_("Not finished"), "warn")

    def detail(self, period: Period) -> dict[str, Any]:
        page = {"title": _("Period ending %(day)s") % {"day": period}, "period": period}
        if not period.closed_at:
            return page | {"progress": closing.progress(period), "is_live": True}
        groups = period.statements.values("state", "currency").annotate(
            count=Count("pk"), amount=Sum("total")
        )
        states = {group["state"] for group in groups}
        unsettled = Q(payouts__paid_at=None, payouts__failed_at=None)
        return page | {
            "is_live": Statement.State.PAYING in states and paying.has_payout_service(),
            "groups": [
                {**group, "badge": state_badge(group["state"])}
                for group in groups.order_by("state", "currency")
            ],
            "can_approve": Statement.State.UNAPPROVED in states,
            "can_pay": not states.isdisjoint(Statement.PAYABLE),
            "awaits_approver": Act.objects.filter(
                operation=ApproveStatements.name, target=period.pk, state=Act.State.WAITING
            ).exists(),
            "files": period.payout_files.annotate(open=Count("payouts", filter=unsettled)),
        }

    def finish(self, request: HttpRequest, pk: str) -> HttpResponse:
        closing.start(get_object_or_404(Period, pk=pk))
        return redirect(page_of("period", pk))

    def export_statements(self, request: HttpRequest, pk: str, extension: str) -> HttpResponseBase:
        return download(tables.statements(_closed(pk)), extension)

    def export_lines(self, request: HttpRequest, pk: str, extension: str) -> HttpResponseBase:
        period = _closed(pk)
        return download(tables.statement_lines(f"lines-{period}", period.entries.all()), extension)

    def export_file(self, request: HttpRequest, pk: str, extension: str) -> HttpResponseBase:
        return download(tables.payout_file(get_object_or_404(PayoutFile, pk=pk)), extension)

    def get_urls(self) -> list[URLPattern]:
        pk, selection = f"(?P<pk>{ID})", f"(?P<target>{ID}(?::{ID})?)"
        return [
            self.route("close/", CloseView.as_view(), "close_period"),
            self.route(f"{pk}/finish/", require_POST(self.finish), "finish_period"),
            self.route(f"{pk}/statements{EXTENSION}", self.export_statements, "export_statements"),
            self.route(f"{pk}/lines{EXTENSION}", self.export_lines, "export_lines"),
            *(
                self.route(f"{op.name}/{selection}/", view.as_view(operation=op), op.name)
                for view, op in [(StatementsView, ApproveStatements()), (PayView, PayStatements())]
            ),
            self.route(f"file/{pk}{EXTENSION}", self.export_file, "export_payout_file"),
            self.route(f"file/(?P<target>{ID})/paid/", MarkPaidView.as_view(), "mark_file_paid"),
            self.route("roll-forward/", reports.roll_forward, "roll_forward"),
            self.route("exports/", reports.exports, "exports"),
            *super().get_urls(),
        ]


def _closed(pk: str) -> Period:
    return get_object_or_404(Period, pk=pk, closed_at__isnull=False)


navigation.pages += [
    navigation.Page(_("Finance"), _("Roll-forward"), "admin:roll_forward", (FINANCE,)),
    navigation.Page(_("Finance"), _("Exports"), "admin:exports", (FINANCE,)),
]
