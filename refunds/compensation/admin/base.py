"""What Finance's pages share."""

from collections.abc import Callable
from typing import Any, ClassVar

from django import forms
from django.contrib.admin.utils import unquote
from django.core.exceptions import PermissionDenied
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.template.response import TemplateResponse
from django.urls import URLPattern, re_path, reverse

from refunds.acts.roles import APPROVE, FINANCE
from refunds.compensation.operations.base import FinanceOperation
from refunds.compensation.policy import DAWN
from refunds.console.operating import OperationView
from refunds.console.readonly import ReadOnlyAdmin
from refunds.money import format_money

ID = "[0-9]{1,18}"
EXTENSION = r"\.(?P<extension>csv|xlsx)"


def totals(by_currency: dict[str, int], currency: str = "") -> str:
    return " · ".join(format_money(amount, code) for code, amount in sorted(by_currency.items()))


class DayField(forms.DateField):
    """Only as the browser's date picker sends it, so that no day is taken for a month."""

    widget = forms.DateInput({"type": "date", "class": "vTextField"}, format="%Y-%m-%d")
    input_formats = ["%Y-%m-%d"]

    def validate(self, value: Any) -> None:
        super().validate(value)
        if value and not DAWN.year <= value.year < 3000:
            raise forms.ValidationError(self.error_messages["invalid"], code="invalid")


class FinanceView(OperationView):
    operation: FinanceOperation[Any]
    template_name = "finance/operation.html"

    def notice(self) -> object:
        """What to know just now, before acting."""
        return None

    def needs_approval(self) -> bool:
        return self.operation.takes_two


class FinanceAdmin(ReadOnlyAdmin):
    """Approvers may read these pages too, to see what they are asked to approve."""

    permissions: ClassVar[tuple[str, ...]] = (FINANCE, APPROVE)
    detail_template: ClassVar[str]

    def detail(self, row: Any) -> dict[str, Any]:
        """The context of a row's own page."""
        raise NotImplementedError

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        if not self.has_view_permission(request):
            raise PermissionDenied
        if (row := self.get_object(request, unquote(object_id))) is None:
            raise Http404
        return self.render(request, self.detail_template, **self.detail(row))

    def render(self, request: HttpRequest, template: str, **context: Any) -> HttpResponse:
        site = self.admin_site.each_context(request)
        return TemplateResponse(request, template, {**site, "opts": self.opts, **context})

    def route(self, pattern: str, view: Callable[..., HttpResponseBase], name: str) -> URLPattern:
        """A further page, which only Finance may open."""

        def guarded(request: HttpRequest, **kwargs: str) -> Any:
            if not request.user.has_perm(FINANCE):
                raise PermissionDenied
            return view(request, **kwargs)

        return re_path(f"^{pattern}$", self.admin_site.admin_view(guarded), name=name)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        """Whole ids only. Asked one field at a time, each search can use its index."""
        if not (term := search_term.strip()):
            return queryset, False
        found = (queryset.filter(Q((field, term))) for field in self.get_search_fields(request))
        return next((rows for rows in found if rows.exists()), queryset.none()), False


def page_of(model: str, pk: int | str) -> str:
    return reverse(f"admin:compensation_{model}_change", args=[pk])
