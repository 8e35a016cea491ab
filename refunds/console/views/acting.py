"""The forms of operations on one thing: a step, a service or a payment."""

from typing import Any

from django import forms
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse
from django.utils.translation import gettext as _

from refunds.acts.base import registry
from refunds.cancellation import StopKitchen
from refunds.console import overview, story
from refunds.console.describing import plain
from refunds.console.fields import MoneyField
from refunds.console.operating import OperationView
from refunds.models import Cancellation, Payment, Stage
from refunds.operations import StepOperation
from refunds.operations.orders import RefundPart
from refunds.outside import Position
from refunds.refunding import is_refund
from sagas import clock
from sagas.models import Service, Step
from sagas.states import UNFINISHED
from sagas.store import NotAllowed


class ConsoleOperationView(OperationView):
    def needs_approval(self) -> bool:
        return self.operation.needs_approval(self.sight.target, {})


class StepView(ConsoleOperationView):
    operation: StepOperation

    def setup(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        super().setup(request, *args, **kwargs)
        operation = registry.get(kwargs["name"])
        if not isinstance(operation, StepOperation):
            raise Http404
        self.operation, self.step = operation, get_object_or_404(Step, pk=kwargs["target"])

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.operation.applies(self.step, clock.now()):
            raise NotAllowed(_("That is not safe for this step as it now stands."))
        return super().get(request, *args, **kwargs)

    def get_back_url(self) -> str:
        """Whoever came from the queue goes back to it, for the next row."""
        came_from = self.request.GET.get("next", "")
        if came_from.startswith(reverse("admin:queue")):
            return came_from
        return reverse("admin:sagas_saga_change", args=[self.step.saga_id])

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs)
        about = story.about(self.step)
        if "stage" in self.operation.asks:
            request = self.cancellation_request()
            kitchen = filter(None, map(request.get, ("restaurant_name", "restaurant_phone")))
            about.append((_("Restaurant"), " · ".join(kitchen) or request.get("restaurant_id", "")))
            if untold := self.others_untold(request.get("restaurant_id", "")):
                about.append((_("Also not yet told of"), str(plain(untold, ""))))
        return context | {
            "facts": about + context["facts"],
            "waiting": story.requests_about(self.step),
        }

    def others_untold(self, restaurant_id: str) -> list[str]:
        """The same kitchen's other orders, so that one phone call stops them all."""
        untold = Step.objects.filter(
            state__in=UNFINISHED,
            name=StopKitchen.name,
            saga__closed_at=None,
            saga__cancellation__restaurant_id=restaurant_id,
        )
        others = untold.exclude(saga=self.step.saga_id).order_by("pk")
        return list(others.values_list("saga__subject", flat=True))

    def cancellation_request(self) -> dict[str, Any]:
        cancellation = Cancellation.objects.filter(saga=self.step.saga_id).first()
        return dict(cancellation.request) if cancellation else {}

    def extra_fields(self) -> dict[str, forms.Field]:
        return {name: getattr(self, f"{name}_field")() for name in self.operation.asks}

    def stage_field(self) -> forms.Field:
        return forms.ChoiceField(
            label=_("Kitchen's stage"),
            choices=[("", "—"), *Stage.choices],
            initial=self.cancellation_request().get("stage"),
            help_text=_("If one is chosen already, it is the last that the order service knew."),
        )

    def reference_field(self) -> forms.Field:
        return forms.CharField(label=_("Reference"), max_length=200)

    def consent_field(self) -> forms.Field:
        hint = _("How and when the customer agreed, such as a call or a ticket number.")
        return forms.CharField(label=_("Customer's consent"), max_length=500, help_text=hint)

    def amount_field(self) -> forms.Field:
        if not is_refund(self.step):
            raise Http404
        position = Position.of(self.step)
        return MoneyField(
            position.refund.currency, allow_zero=True, initial=position.least_still_owed
        )


class ServiceView(ConsoleOperationView):
    def get_target(self) -> str:
        name = super().get_target()
        known = {*overview.configured_services(), *Service.objects.values_list("name", flat=True)}
        if name not in known:
            raise Http404
        return name

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        about = _("No new call goes to a paused service. Its steps wait, and spend no attempts.")
        return super().get_context_data(**kwargs) | {"help": about}


class RefundPartView(ConsoleOperationView):
    operation = RefundPart()

    def get_back_url(self) -> str:
        payment = get_object_or_404(Payment, pk=self.kwargs["target"])
        return reverse("admin:refunds_order_change", args=[payment.order_id])

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context = super().get_context_data(**kwargs)
        return context | {"facts": story.about_payment(self.sight.target) + context["facts"]}

    def extra_fields(self) -> dict[str, forms.Field]:
        return {"amount": MoneyField(self.sight.facts["currency"])}
