"""Uploading reports, and working through their exceptions."""

from datetime import date
from typing import Any, cast

from django import forms
from django.contrib import admin
from django.contrib.auth.models import User
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, reverse, reverse_lazy
from django.utils import dateformat
from django.utils.translation import gettext_lazy as _

from refunds.acts.models import Act
from refunds.acts.roles import APPROVE, FINANCE, OPERATE
from refunds.compensation import chunks
from refunds.compensation.admin.base import ID, DayField, FinanceAdmin, FinanceView, totals
from refunds.config import business
from refunds.console.describing import FIELDS, PAGES, one_of, plain
from refunds.console.formats import moment
from refunds.console.queue import ExtraGroup, extra_groups
from refunds.console.readonly import badge
from refunds.money import format_money
from refunds.reconciliation.importing import Import
from refunds.reconciliation.models import EXCEPTION, OPEN, Finding, Report, Result
from refunds.reconciliation.operations import ResolveExceptions
from refunds.reconciliation.sheets import BadReport

MEANINGS = {
    Result.MATCHED: _("The provider's row and our record agree."),
    Result.ONLY_OURS: _("We hold this refund as paid, and no report shows it."),
    Result.ONLY_THEIRS: _("The provider shows a refund that we do not hold as paid."),
    Result.WRONG_AMOUNT: _("The provider's amount or currency is not ours."),
    Result.DUPLICATE: _("The provider shows this refund more than once."),
    Result.REVERSED: _("The provider says that the money came back, and we hold it as paid."),
    Result.AMBIGUOUS: _("Several of our refunds could be this row."),
}


def _day(value: date | None) -> str:
    return dateformat.format(value, "j M Y") if value else "—"


class UploadForm(forms.Form):
    provider = forms.ChoiceField(
        label=_("Provider"), choices=lambda: [(name, name) for name in business().providers]
    )
    file = forms.FileField(
        label=_("File"),
        help_text=_(
            "Stripe's itemized balance change report, Adyen's settlement details, or the columns "
            "refund_id, amount and currency. CSV or XLSX. "
            "One that is too large to upload goes in with the import_report command."
        ),
    )
    first_day = DayField(label=_("First day"), required=False)
    last_day = DayField(
        label=_("Last day"),
        required=False,
        help_text=_("The days that the report covers. If you leave them empty, its rows tell."),
    )


@admin.register(Report)
class ReportAdmin(FinanceAdmin):
    change_list_template = "finance/reports.html"
    detail_template = "finance/report.html"
    list_display = ("name", "standing", "provider", "days", "imported", "imported_by")
    list_select_related = ("imported_by",)

    @admin.display(description=_("imported"))
    def imported(self, report: Report) -> str:
        return moment(report.imported_at)

    @admin.display(description=_("Days covered"))
    def days(self, report: Report) -> str:
        return f"{_day(report.first_day)} – {_day(report.last_day)}" if report.first_day else "—"

    @admin.display(description=_("state"))
    def standing(self, report: Report) -> str:
        if report.is_interrupted:
            return badge(_("Interrupted"), "bad")
        return badge(_("Under way"), "info") if report.working_at else badge(_("Done"), "good")

    def detail(self, report: Report) -> dict[str, Any]:
        page = {"title": report.name, "report": report}
        if report.working_at:
            return page
        still_open = dict(report.findings.filter(OPEN).values_list("result").annotate(Count("pk")))
        results = [
            (each, MEANINGS[each], report.counts.get(each, 0), still_open.get(each, 0))
            for each in Result
        ]
        return page | {"results": results, "days": self.days(report)}

    def upload(self, request: HttpRequest) -> HttpResponse:
        form = UploadForm(request.POST or None, request.FILES or None)
        if form.is_valid():
            given = form.cleaned_data
            upload = given.pop("file")
            try:
                job = Import(
                    file=upload.file, name=upload.name, user=cast(User, request.user), **given
                )
            except BadReport as problem:
                form.add_error(None, str(problem))
            else:
                chunks.start(job.run, job.report.rows)
                return redirect("admin:reconciliation_report_change", job.report.pk)
        return self.render(request, "finance/upload.html", title=_("Upload a report"), form=form)

    def get_urls(self) -> list[URLPattern]:
        return [self.route("upload/", self.upload, "upload_report"), *super().get_urls()]


class OpenFilter(admin.SimpleListFilter):
    title, parameter_name = _("state"), "open"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("yes", _("Still open")), ("no", _("Explained"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Finding]) -> QuerySet[Finding]:
        condition = {"yes": OPEN, "no": ~OPEN}.get(self.value() or "")
        return queryset.filter(condition) if condition else queryset


class ResultFilter(admin.SimpleListFilter):
    title, parameter_name = _("result"), "result"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [choice for choice in Result.choices if choice[0] != Result.MATCHED]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Finding]) -> QuerySet[Finding]:
        return queryset.filter(result=self.value()) if self.value() else queryset


class ResolveView(FinanceView):
    operation = ResolveExceptions()
    back_url = reverse_lazy("admin:reconciliation_finding_changelist")


@admin.register(Finding)
class ExceptionAdmin(FinanceAdmin):
    # Ops meet them in the queue, and put right what needs it.
    permissions = (FINANCE, APPROVE, OPERATE)
    detail_template = "finance/exception.html"
    list_display = ("__str__", "result", "money", "on_day", "report", "standing")
    list_filter = (OpenFilter, ResultFilter)
    list_select_related = ("report",)
    search_fields = ("refund_id", "reference", "payment_id")
    search_help_text = _("The whole id of a refund or a payment, or our reference.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Finding]:
        return super().get_queryset(request).filter(EXCEPTION)

    @admin.display(description=_("amount"))
    def money(self, finding: Finding) -> str:
        return format_money(finding.amount, finding.currency)

    @admin.display(description=_("day"))
    def on_day(self, finding: Finding) -> str:
        return _day(finding.day)

    @admin.display(description=_("state"))
    def standing(self, finding: Finding) -> str:
        return badge(_("Explained")) if finding.resolved_at else badge(_("Still open"), "warn")

    def detail(self, finding: Finding) -> dict[str, Any]:
        acts = Act.objects.filter(operation=ResolveExceptions.name, state=Act.State.DONE)
        return {
            "act": finding.resolved_at and acts.filter(decided_at=finding.resolved_at).last(),
            "title": f"{finding.get_result_display()}: {finding}",
            "finding": finding,
            "meaning": MEANINGS[Result(finding.result)],
            "target": f"{finding.report_id}:{finding.result}:{finding.pk}",
        }

    def get_urls(self) -> list[URLPattern]:
        target = f"(?P<target>{ID}:[a-z_]+(?::{ID})?)"
        resolve = self.route(f"resolve/{target}/", ResolveView.as_view(), "resolve_exceptions")
        return [resolve, *super().get_urls()]


def open_exceptions(request: HttpRequest) -> ExtraGroup | None:
    if not (count := Finding.objects.filter(OPEN).count()):
        return None
    return ExtraGroup(
        _("Reconciliation exceptions"),
        count,
        reverse("admin:reconciliation_finding_changelist") + "?open=yes",
        _("A provider's report and our refunds disagree."),
    )


extra_groups.append(open_exceptions)
FIELDS.update(
    exception_count=(_("Exceptions"), plain),
    exception_kind=(_("Result"), one_of(Result.choices)),
    exception_totals=(_("Total"), totals),
)
PAGES["resolve_exceptions"] = lambda target: reverse(
    "admin:reconciliation_report_change", args=[target.partition(":")[0]]
)
