"""The lists' filters. None reads a table to find its choices."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest
from django.utils import dateformat
from django.utils.translation import gettext_lazy as _

from refunds.console import overview, story
from refunds.console.views.home import age_label
from refunds.models import Cause, Refund
from refunds.status import ORDER_SAGAS
from sagas import clock
from sagas.definitions import registry
from sagas.models import OPEN_STEP, Saga, Step, is_stuck
from sagas.states import SagaState

Choices = dict[str, tuple[Any, Q]]

# As subqueries, so that a list in the order of its ids still starts from the index of open work.
OPEN = Q(pk__in=Saga.objects.open().values("pk"))
OWED = Q(pk__in=Refund.objects.filter(overview.OWED).values("pk"))


class ChoiceFilter(admin.SimpleListFilter):
    def options(self) -> Choices:
        """By the value in the address: a label, and the condition."""
        raise NotImplementedError

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        self.known = self.options()
        return [(value, label) for value, (label, condition) in self.known.items()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if (value := self.value()) is None:
            return queryset
        if value not in self.known:
            # Ignoring it would widen what a bulk action covers.
            raise IncorrectLookupParameters
        return queryset.filter(self.known[value][1])


class SagaStatus(ChoiceFilter):
    title, parameter_name = _("state"), "status"

    def options(self) -> Choices:
        closed = [state for state in SagaState if state != SagaState.RUNNING]
        return {
            "open": (_("Open"), OPEN),
            "stuck": (_("Stuck"), OPEN & is_stuck(clock.now())),
            **{state.value: (state.label, Q(state=state)) for state in closed},
        }


class SagaKind(ChoiceFilter):
    title, parameter_name = _("kind"), "kind"

    def options(self) -> Choices:
        kinds = {kind: (story.kind_label(kind), Q(kind=kind)) for kind in registry}
        return {"orders": (_("Orders"), Q(kind__in=ORDER_SAGAS)), **kinds}


class OpenFor(ChoiceFilter):
    title, parameter_name = _("time open"), "age"

    def options(self) -> Choices:
        now = clock.now()
        return {
            str(number): (age_label(age), OPEN & age.holds(now))
            for number, age in enumerate(overview.ages())
        }


class WaitingFor(ChoiceFilter):
    title, parameter_name = _("awaited service"), "service"

    def options(self) -> Choices:
        steps = Step.objects.filter(OPEN_STEP, saga=OuterRef("pk"))
        names = {*overview.configured_services(), *filter(None, [self.value()])}
        return {
            name: (name, OPEN & Q(Exists(steps.filter(service=name))))
            for name in sorted(names)
            if name.isprintable()
        }


class CancelledBy(ChoiceFilter):
    title, parameter_name = _("cause"), "cause"

    def options(self) -> Choices:
        return {cause.value: (cause.label, Q(cancellation__cause=cause)) for cause in Cause}


class WindowForm(forms.Form):
    WIDGET = forms.DateTimeInput({"type": "datetime-local"})

    since = forms.DateTimeField(label=_("From"), required=False, widget=WIDGET)
    until = forms.DateTimeField(label=_("Until"), required=False, widget=WIDGET)
    restaurant = forms.CharField(label=_("Restaurant's id"), required=False, max_length=100)


class Window(admin.ListFilter):
    """For picking out what one caller sent while it was going wrong."""

    title, template = _("Start time and restaurant"), "console/window_filter.html"
    LOOKUPS = {
        "since": "started_at__gte",
        "until": "started_at__lt",
        "restaurant": "cancellation__restaurant_id",
    }

    def __init__(self, request: HttpRequest, params: Any, model: Any, model_admin: Any) -> None:
        super().__init__(request, params, model, model_admin)
        self.form = WindowForm(
            {name: params.pop(name)[-1] for name in self.LOOKUPS if name in params}
        )
        self.others = [(k, v) for k, v in request.GET.items() if k not in (*self.LOOKUPS, "p")]

    def has_output(self) -> bool:
        return True

    def expected_parameters(self) -> list[str | None]:
        return list(self.LOOKUPS)

    def choices(self, changelist: Any) -> Iterator[Any]:
        return iter(())

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if not self.form.is_valid():
            raise IncorrectLookupParameters
        given = self.form.cleaned_data.items()
        return queryset.filter(**{self.LOOKUPS[name]: value for name, value in given if value})


class RefundStatus(ChoiceFilter):
    title, parameter_name = _("status"), "status"

    def options(self) -> Choices:
        return {
            "owed": (_("Owed"), OWED),
            "late": (_("Past due"), OWED & Q(due_by__lt=clock.now())),
            "paid": (Refund.Status.PAID.label, Q(paid_at__isnull=False)),
            "withdrawn": (Refund.Status.WITHDRAWN.label, Q(withdrawn_at__isnull=False)),
        }


class Month(ChoiceFilter):
    title, parameter_name = _("month"), "month"

    def options(self) -> Choices:
        return {
            f"{start:%Y-%m}": (
                dateformat.format(start, "F Y"),
                Q(
                    requested_at__gte=start,
                    requested_at__year=start.year,
                    requested_at__month=start.month,
                ),
            )
            for start in overview.months(clock.now())
        }
