"""Statements. Each one's page can be printed for its payee."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.urls import URLPattern, reverse
from django.utils.translation import gettext_lazy as _

from refunds.compensation.admin.base import EXTENSION, ID, FinanceAdmin, FinanceView, page_of
from refunds.compensation.models import Payee, Statement
from refunds.compensation.operations import TakeBackPayout
from refunds.compensation.paying import has_payout_service
from refunds.console.queue import ExtraGroup, extra_groups
from refunds.console.readonly import badge
from refunds.exports import tables
from refunds.exports.writing import download
from refunds.money import format_money

MAX_LINES_ON_PAGE = 500

TONES: dict[str, str] = {
    Statement.State.APPROVED: "info",
    Statement.State.PAYING: "info",
    Statement.State.PAID: "good",
    Statement.State.OWED_AGAIN: "bad",
}


def state_badge(state: str) -> str:
    return badge(Statement.State(state).label, TONES.get(state, ""))


class TakeBackView(FinanceView):
    operation = TakeBackPayout()

    def get_back_url(self) -> str:
        return page_of("statement", self.sight.target.statement_id)


@admin.register(Statement)
class StatementAdmin(FinanceAdmin):
    detail_template = "finance/statement.html"
    list_display = ("payee_id", "money", "standing", "payee", "period")
    list_filter = ("state", "payee")
    list_select_related = ("period",)
    search_fields = ("payee_id",)
    search_help_text = _("A restaurant's or courier's whole id.")

    @admin.display(description=_("total"))
    def money(self, statement: Statement) -> str:
        return format_money(statement.total, statement.currency)

    @admin.display(description=_("state"))
    def standing(self, statement: Statement) -> str:
        return state_badge(statement.state)

    def detail(self, statement: Statement) -> dict[str, Any]:
        entries = statement.entries.select_related("cancellation").order_by("pk")
        lines = list(entries[: MAX_LINES_ON_PAGE + 1])
        request = lines[-1].cancellation.request
        name = statement.payee == Payee.RESTAURANT and request.get("restaurant_name")
        return {
            "title": _("Statement for %(payee)s") % {"payee": name or statement.payee_id},
            "statement": statement,
            "badge": state_badge(statement.state),
            "is_live": statement.state == Statement.State.PAYING and has_payout_service(),
            "lines": lines[:MAX_LINES_ON_PAGE],
            "has_more_lines": len(lines) > MAX_LINES_ON_PAGE,
            "payouts": statement.payouts.select_related("saga", "file").order_by("number"),
            "target": f"{statement.period_id}:{statement.pk}",
        }

    def export(self, request: HttpRequest, pk: str, extension: str) -> HttpResponseBase:
        statement = get_object_or_404(Statement, pk=pk)
        name = f"statement-{statement.period}-{statement.pk}"
        return download(tables.statement_lines(name, statement.entries), extension)

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route(f"(?P<pk>{ID}){EXTENSION}", self.export, "export_statement"),
            self.route(f"payout/(?P<target>{ID})/", TakeBackView.as_view(), "take_back_payout"),
            *super().get_urls(),
        ]


def failed_payouts(request: HttpRequest) -> ExtraGroup | None:
    """An undone saga is closed, so without this its debt would be in nobody's queue."""
    state = Statement.State.OWED_AGAIN
    may_see = any(map(request.user.has_perm, StatementAdmin.permissions))
    if not (may_see and (count := Statement.objects.filter(state=state).count())):
        return None
    return ExtraGroup(
        _("Failed payouts"),
        count,
        f"{reverse('admin:compensation_statement_changelist')}?state__exact={state}",
        _("Put the cause right, such as the payee's bank details, and pay out again."),
    )


extra_groups.append(failed_payouts)
