"""The roll-forward and the exports, each for days of the reader's choice."""

from collections import defaultdict
from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Sum
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.template.response import TemplateResponse
from django.utils.translation import gettext_lazy as _

from refunds.compensation.admin.base import DayField
from refunds.compensation.days import Span, day_of, span_of
from refunds.compensation.models import Accrual
from refunds.compensation.rollforward import (
    Method,
    RollForward,
    as_of_now,
    of_compensation,
    of_refunds,
)
from refunds.exports import tables
from refunds.exports.writing import download
from refunds.models import Cause, Stage
from refunds.money import format_money
from sagas import clock

EXPORTS = {
    "refunds": (_("Refund register"), tables.refund_register),
    "ledger": (_("Compensation ledger"), tables.ledger),
    "acts": (_("Manual acts, with approvers"), tables.manual_acts),
    "exceptions": (_("Reconciliation exceptions"), tables.exceptions),
}
REFUND_METHODS = {
    Method.PROVIDER: _("Paid by the provider"),
    Method.WALLET: _("Paid to a wallet"),
    Method.BANK_TRANSFER: _("Paid by bank transfer"),
    Method.SOMEONE_ELSE: _("Paid by someone else"),
}
PAYOUT_METHODS = {
    Method.PROVIDER: _("Paid by the payout service"),
    Method.BANK_TRANSFER: _("Paid by payout file"),
}


class DaysForm(forms.Form):
    """The last seven days, unless the address names others."""

    first_day = DayField(label=_("First day"))
    last_day = DayField(label=_("Last day"))

    def __init__(self, request: HttpRequest) -> None:
        today = day_of(clock.now())
        week = {"first_day": today - timedelta(days=6), "last_day": today}
        super().__init__(week | request.GET.dict())

    def clean(self) -> None:
        if not self.errors and self.cleaned_data["first_day"] > self.cleaned_data["last_day"]:
            raise forms.ValidationError(_("The first day is after the last."))

    def span(self) -> Span | None:
        return span_of(**self.cleaned_data) if self.is_valid() else None


def roll_forward(request: HttpRequest) -> HttpResponse:
    form, context = DaysForm(request), {}
    if span := form.span():
        context = {
            "books": [
                _book(_("Refunds"), as_of_now(of_refunds, span), REFUND_METHODS),
                _book(_("Compensation"), as_of_now(of_compensation, span), PAYOUT_METHODS),
            ],
            "charts": _charts(span),
        }
    return _render(request, "finance/roll_forward.html", _("Roll-forward"), form, **context)


def exports(request: HttpRequest) -> HttpResponseBase:
    form = DaysForm(request)
    name, _dot, extension = request.GET.get("file", "").partition(".")
    if (span := form.span()) and name in EXPORTS and extension in ("csv", "xlsx"):
        table = EXPORTS[name][1](span)
        dated = "{}-{first_day}-{last_day}".format(table.name, **form.cleaned_data)
        return download(table._replace(name=dated), extension)
    labels = {name: label for name, (label, _make) in EXPORTS.items()}
    return _render(request, "finance/exports.html", _("Exports"), form, exports=labels)


def _render(
    request: HttpRequest, template: str, title: object, form: DaysForm, **context: Any
) -> HttpResponse:
    context |= admin.site.each_context(request)
    return TemplateResponse(request, template, {**context, "title": title, "form": form})


def _book(title: object, rolls: dict[str, RollForward], methods: dict[Method, Any]) -> object:
    """A column for each currency. Each line has the sign with which it counts."""

    def column(currency: str, roll: RollForward) -> list[str]:
        paid = [-roll.paid[method] for method in methods]
        lines = [roll.opening, roll.promised, *paid, roll.bounced, -roll.withdrawn, roll.closing]
        return [format_money(amount, currency) for amount in lines]

    labels = [_("Opening debt"), _("Promised"), *methods.values()]
    labels += [_("Bounced"), _("Withdrawn"), _("Closing debt")]
    columns = [column(currency, roll) for currency, roll in rolls.items()]
    return {
        "title": title,
        "currencies": list(rolls),
        "lines": list(zip(labels, *columns, strict=True)),
        "unexplained": [format_money(r.unexplained, c) for c, r in rolls.items() if r.unexplained],
    }


def _charts(span: Span) -> list[dict[str, Any]]:
    entries = Accrual.objects.filter(span.holds("recorded_at"))
    sums: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    groups = entries.values_list("currency", "cause", "stage").annotate(Sum("amount"))
    for currency, cause, stage, amount in groups.order_by("currency"):
        sums[currency][cause] += amount
        sums[currency][stage] += amount
    return [
        {
            "title": title % {"currency": currency},
            "bars": [
                {"label": label, "value": own[key], "text": format_money(own[key], currency)}
                for key, label in choices
                if key in own
            ],
        }
        for currency, own in sums.items()
        for title, choices in [
            (_("Compensation by cause (%(currency)s)"), Cause.choices),
            (_("Compensation by stage (%(currency)s)"), [*Stage.choices, ("", _("No stage"))]),
        ]
    ]
