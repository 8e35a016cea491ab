"""The policy table."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.template.defaultfilters import floatformat
from django.urls import URLPattern, reverse_lazy
from django.utils.translation import gettext_lazy as _

from refunds.acts.base import Json
from refunds.compensation.admin.base import DayField, FinanceAdmin, FinanceView
from refunds.compensation.models import Payee, Rule
from refunds.compensation.operations import ChangePolicy
from refunds.compensation.policy import DAWN, Policy
from refunds.console.formats import moment
from refunds.console.operating import OperationForm
from refunds.models import Cause, Stage
from sagas import clock


class PercentField(forms.DecimalField):
    widget = forms.TextInput

    def to_python(self, value: Any) -> Any:
        return super().to_python((value or "").strip("% ").replace(",", "."))


class RuleForm(OperationForm):
    payee = forms.ChoiceField(label=_("Payee"), choices=Payee.choices)
    payee_id = forms.CharField(
        label=_("Only for"),
        required=False,
        max_length=100,
        help_text=_("The id of one restaurant or courier. Leave it empty for the general rule."),
    )
    stages = forms.MultipleChoiceField(
        label=_("Stages"),
        choices=Stage.choices,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    causes = forms.MultipleChoiceField(
        label=_("Causes"), choices=Cause.choices, widget=forms.CheckboxSelectMultiple
    )
    percent = PercentField(
        label=_("Percent"),
        required=False,
        min_value=-100,
        max_value=100,
        decimal_places=2,
        help_text=_("A negative one charges the payee. Leave it empty to end an override."),
    )
    first_day = DayField(
        label=_("First day"), required=False, help_text=_("Leave it empty to start on approval.")
    )

    def params(self) -> Json:
        percent, first_day = self.cleaned_data["percent"], self.cleaned_data["first_day"]
        return super().params() | {
            "percent": None if percent is None else f"{percent:f}",
            "first_day": first_day and first_day.isoformat(),
        }


class ChangePolicyView(FinanceView):
    operation, form_class = ChangePolicy(), RuleForm
    back_url = reverse_lazy("admin:compensation_rule_changelist")

    def get_target(self) -> str:
        # A target of its own for each form, so that several changes can await approval at once.
        return self.request.POST.get("token", "")[:40]


@admin.register(Rule)
class RuleAdmin(FinanceAdmin):
    change_list_template = "finance/rules.html"
    detail_template = "finance/rule.html"
    list_display = ("payee", "only_for", "stage", "cause", "share", "starts")
    list_filter = ("payee", "stage", "cause")
    ordering = ("-starts_at",)
    search_fields = ("payee_id",)
    search_help_text = _("A restaurant's or courier's whole id.")

    @admin.display(description=_("only for"))
    def only_for(self, rule: Rule) -> object:
        return rule.payee_id or _("Everyone")

    @admin.display(description=_("percent"))
    def share(self, rule: Rule) -> object:
        return _("As the general rule") if rule.percent is None else floatformat(rule.percent, -2)

    @admin.display(description=_("starts"))
    def starts(self, rule: Rule) -> str:
        return moment(rule.starts_at) if rule.starts_at > DAWN else str(_("From the beginning"))

    def detail(self, rule: Rule) -> dict[str, Any]:
        facts = [
            (_("Payee"), rule.get_payee_display()),
            (_("Only for"), self.only_for(rule)),
            (_("Stage"), rule.get_stage_display() or "—"),
            (_("Cause"), rule.get_cause_display()),
            (_("Percent"), self.share(rule)),
            (_("Starts"), self.starts(rule)),
        ]
        return {"title": _("Policy rule %(number)s") % {"number": rule.pk}, "facts": facts}

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        now, policies = clock.now(), {payee: Policy(payee, []) for payee in Payee}
        rows = [(Payee.RESTAURANT, stage.value, stage.label) for stage in Stage]
        table = [
            (label, [policies[payee].rule("", stage, cause, now).percent for cause in Cause])
            for payee, stage, label in [*rows, (Payee.COURIER, "", _("Courier's fee"))]
        ]
        return super().changelist_view(request, {"table": table, "causes": Cause.labels})

    def get_urls(self) -> list[URLPattern]:
        return [
            self.route("new/", ChangePolicyView.as_view(), "change_policy"),
            *super().get_urls(),
        ]
