"""The ledger, and entries made by hand."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import URLPattern, reverse
from django.utils.http import urlencode
from django.utils.translation import gettext_lazy as _

from refunds.acts.models import Act
from refunds.compensation.accruing import Account
from refunds.compensation.admin.base import ID, FinanceAdmin, FinanceView
from refunds.compensation.holds import ALL_HELD, HELD, IS_HELD
from refunds.compensation.models import Accrual, Payee, Statement
from refunds.compensation.operations import AdjustAccrual, RecordAccrual, ReverseAccrual
from refunds.console.fields import MoneyField
from refunds.console.formats import moment
from refunds.console.readonly import badge
from refunds.models import Cancellation
from refunds.money import format_money


class AccountForm(forms.Form):
    order_id = forms.CharField(label=_("Order"), max_length=100)
    payee = forms.ChoiceField(label=_("Payee"), choices=Payee.choices)

    def clean_order_id(self) -> int:
        standing = Cancellation.objects.filter(withdrawn_at=None)
        if found := standing.filter(order__order_id=self.cleaned_data["order_id"]).first():
            return found.pk
        raise forms.ValidationError(_("No cancellation is on record for this order."))


class AccountView(FinanceView):
    def get_back_url(self) -> str:
        query = urlencode({"q": self.sight.subject})
        return f"{reverse('admin:compensation_accrual_changelist')}?{query}"


class AmountView(AccountView):
    def extra_fields(self) -> dict[str, forms.Field]:
        return {"amount": MoneyField(self.sight.facts["currency"], signed=True)}


class FilingFilter(admin.SimpleListFilter):
    title, parameter_name = _("statement"), "filing"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("next", _("In the next statement")), ("held", _("Held"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Accrual]) -> QuerySet[Accrual]:
        condition = {"next": ~HELD, "held": ALL_HELD}.get(self.value() or "")
        return queryset.filter(condition, period=None) if condition else queryset


@admin.register(Accrual)
class LedgerAdmin(FinanceAdmin):
    change_list_template = "finance/ledger.html"
    detail_template = "finance/entry.html"
    list_display = ("order", "payee_id", "money", "kind", "stage", "cause", "recorded", "filing")
    list_filter = (FilingFilter, "payee", "kind")
    list_select_related = ("cancellation", "period")
    search_fields = ("cancellation__order__order_id", "payee_id")
    search_help_text = _("The whole id of an order, a restaurant or a courier.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Accrual]:
        entries: QuerySet[Accrual] = super().get_queryset(request).annotate(held=IS_HELD)
        return entries

    @admin.display(description=_("order"))
    def order(self, entry: Accrual) -> str:
        return str(entry.cancellation)

    @admin.display(description=_("recorded"))
    def recorded(self, entry: Accrual) -> str:
        return moment(entry.recorded_at)

    @admin.display(description=_("amount"))
    def money(self, entry: Accrual) -> str:
        return format_money(entry.amount, entry.currency)

    @admin.display(description=_("statement"))
    def filing(self, entry: Any) -> object:
        return entry.period or (badge(_("Held"), "warn") if entry.held else "—")

    def detail(self, entry: Accrual) -> dict[str, Any]:
        own = {name: getattr(entry, name) for name in ("period", "payee", "payee_id", "currency")}
        acts = Act.objects.filter(saga=entry.cancellation.saga_id, state=Act.State.DONE)
        return {
            "title": _("Ledger entry %(number)s") % {"number": entry.pk},
            "entry": entry,
            "account": Account(entry.cancellation, Payee(entry.payee)),
            "target": f"{entry.cancellation_id}:{entry.payee}",
            "statement": Statement.objects.filter(**own).first(),
            # The act that wrote it: by hand, a corrected stage or a withdrawal.
            "act": acts.filter(decided_at=entry.recorded_at).last(),
        }

    def choose_account(self, request: HttpRequest) -> HttpResponse:
        form = AccountForm(request.GET or None)
        if form.is_valid():
            return redirect(
                "admin:record_accrual", "{order_id}:{payee}".format(**form.cleaned_data)
            )
        return self.render(request, "finance/account.html", title=RecordAccrual.label, form=form)

    def get_urls(self) -> list[URLPattern]:
        target = f"(?P<target>{ID}:(?:restaurant|courier))"
        views = [
            (AmountView, RecordAccrual()),
            (AmountView, AdjustAccrual()),
            (AccountView, ReverseAccrual()),
        ]
        return [
            self.route("record/", self.choose_account, "choose_account"),
            *(
                self.route(f"{each.name}/{target}/", view.as_view(operation=each), each.name)
                for view, each in views
            ),
            *super().get_urls(),
        ]
