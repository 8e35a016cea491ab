"""Acting on a whole cause or filter. The act covers what the preview showed, and nothing newer."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import QuerySet, Sum
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse

from refunds.acts.models import Act
from refunds.cancellation import CancelOrder, StopKitchen
from refunds.console import queue
from refunds.console.models import Mention
from refunds.console.operating import OperationForm, SignedJsonField
from refunds.console.views.acting import ConsoleOperationView
from refunds.console.views.stuck import cause_asked_for, steps_of_cause
from refunds.models import Cancellation, Refund
from refunds.operations import bulk, money, steps
from refunds.operations.orders import MAX_WITHDRAWALS, WITHDRAWABLE, Withdraw
from sagas import clock
from sagas.models import OPEN_STEP, Saga, Service, Step
from sagas.states import State

SHOWN = 10
MAY_HAVE_ACTED = (State.DONE, State.UNKNOWN)

# Each beside the operation that says for which steps it is safe.
BULK = {
    bulk.RetryAll.name: (bulk.RetryAll(), steps.Retry()),
    bulk.CheckAll.name: (bulk.CheckAll(), steps.Check()),
    bulk.ReleaseAll.name: (bulk.ReleaseAll(), money.Release()),
}


class SelectionView(ConsoleOperationView):
    @cached_property
    def sagas(self) -> QuerySet[Saga]:
        """What the list of sagas shows for this query string."""
        try:
            changelist = admin.site.get_model_admin(Saga).get_changelist_instance(self.request)
        except IncorrectLookupParameters:
            raise Http404 from None
        return Saga.objects.filter(pk__in=changelist.queryset.values("pk"))

    def get_back_url(self) -> str:
        return f"{reverse('admin:sagas_saga_changelist')}?{self.request.GET.urlencode()}"

    def get_done_url(self, act: Act) -> str:
        return reverse("admin:acts_act_change", args=[act.pk])

    def mention(self, act: Act, saga_ids: Iterable[int]) -> None:
        mentions = [Mention(act=act, saga_id=pk) for pk in set(saga_ids)]
        Mention.objects.bulk_create(mentions, ignore_conflicts=True)


class FilterView(SelectionView):
    template_name = "console/bulk.html"

    def setup(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        super().setup(request, *args, **kwargs)
        if kwargs["name"] not in BULK:
            raise Http404
        self.operation, self.single = BULK[kwargs["name"]]

    def candidates(self) -> QuerySet[Step]:
        found = Step.objects.filter(OPEN_STEP, saga__in=self.sagas.filter(closed_at=None))
        service = self.request.GET.get("service")
        return found.filter(service=service) if service else found

    def get_target(self) -> str:
        filters = (f"{name}={value}" for name, value in self.request.GET.items() if value)
        return ", ".join(filters)[:200] or "*"

    @cached_property
    def chosen(self) -> list[Any]:
        now = clock.now()
        rows = queue.with_money(self.candidates()).select_related("saga").order_by("saga", "pk")
        safe = (step for step in rows.iterator() if self.single.applies(step, now))
        return list(islice(safe, bulk.MAX_STEPS))

    def extra_fields(self) -> dict[str, forms.Field]:
        return {"steps": SignedJsonField(initial=lambda: [step.pk for step in self.chosen])}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        amounts: Counter[str] = Counter()
        for step in self.chosen:
            amounts[step.currency] += step.amount or 0
        names = {step.service for step in self.chosen}
        return super().get_context_data(**kwargs) | {
            "help": self.single.help,
            "count": len(self.chosen),
            "left_out": max(self.candidates().count() - len(self.chosen), 0),
            "amounts": sorted(each for each in amounts.items() if all(each)),
            "sample": self.chosen[:SHOWN],
            "services": Service.objects.filter(name__in=names).order_by("name"),
        }

    def acted(self, act: Act) -> None:
        woken = Step.objects.filter(pk__in=act.result.get("steps", []))
        self.mention(act, woken.values_list("saga", flat=True))


class CauseView(FilterView):
    def candidates(self) -> QuerySet[Step]:
        return steps_of_cause(self.request, clock.now())

    def get_target(self) -> str:
        group = cause_asked_for(self.request)
        return f"{group.service}: {group.errors[0] or group.need}".rstrip(": ")[:200]

    def get_back_url(self) -> str:
        return reverse("admin:queue")


class WithdrawView(SelectionView):
    operation = Withdraw()
    template_name = "console/withdraw.html"
    previewed: list[int] | None = None

    @cached_property
    def chosen(self) -> list[Cancellation]:
        """One more than can be withdrawn, to tell that there are more."""
        standing = Cancellation.objects.filter(WITHDRAWABLE, saga__in=self.sagas)
        return list(standing.select_related("saga").order_by("-saga")[: MAX_WITHDRAWALS + 1])

    def get_target(self) -> str:
        return _span(self.previewed or self.saga_ids())

    def form_valid(self, form: OperationForm) -> HttpResponse:
        self.previewed = form.cleaned_data["sagas"]
        return super().form_valid(form)

    def extra_fields(self) -> dict[str, forms.Field]:
        return {"sagas": SignedJsonField(initial=self.saga_ids)}

    def saga_ids(self) -> list[int]:
        return [cancellation.saga_id for cancellation in self.chosen[:MAX_WITHDRAWALS]]

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs) | {
            "count": len(self.saga_ids()),
            "has_more": len(self.chosen) > MAX_WITHDRAWALS,
            "sample": self.chosen[:SHOWN],
            "refunds": refunds_by_status(self.saga_ids()),
            "stopped": count_stopped(self.saga_ids()),
        }

    def acted(self, act: Act) -> None:
        self.mention(act, act.params.get("sagas", []))


def _span(saga_ids: list[int]) -> str:
    subjects = Saga.objects.filter(pk__in=saga_ids).order_by("pk").values_list("subject", flat=True)
    names = [subject[:90] for subject in subjects]
    return f"{names[0]} … {names[-1]} ({len(names)})" if names[1:] else "".join(names) or "—"


def refunds_by_status(saga_ids: list[int]) -> list[tuple[str, str, int]]:
    refunds = Refund.objects.filter(step__saga__in=saga_ids).order_by("status", "currency")
    totals = refunds.values_list("status", "currency").annotate(Sum("amount"))
    return [(str(Refund.Status(status).label), code, total) for status, code, total in totals]


def count_stopped(saga_ids: list[int]) -> int:
    """The orders that the order service or the kitchen has, or may have, acted on."""
    told = Step.objects.filter(
        saga__in=saga_ids, name__in=(CancelOrder.name, StopKitchen.name), state__in=MAY_HAVE_ACTED
    )
    return told.values("saga").distinct().count()
