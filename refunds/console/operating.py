"""The page that runs any `Operation`: what it rests on, a reason, and one button."""

from functools import cached_property
from typing import Any, NamedTuple, cast
from uuid import uuid4

from django import forms
from django.contrib import admin, messages
from django.contrib.auth.models import User
from django.core import signing
from django.core.exceptions import ObjectDoesNotExist, PermissionDenied
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.generic import FormView

from refunds.acts import workflow
from refunds.acts.base import Json, Operation
from refunds.acts.models import Act
from refunds.console.describing import describe, describe_changes
from sagas.store import NotAllowed


class SignedJsonField(forms.CharField):
    """Carries what the page showed through the browser and back, unaltered."""

    widget = forms.HiddenInput
    SALT = "console.seen"

    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, dict | list):
            return signing.dumps(value, salt=self.SALT, compress=True)
        return value

    def clean(self, value: Any) -> Any:
        try:
            return signing.loads(value or "", salt=self.SALT)
        except signing.BadSignature:
            raise forms.ValidationError(_("This form is damaged. Open the page again.")) from None


class OperationForm(forms.Form):
    """The fields that a subclass adds become the act's params."""

    token = forms.UUIDField(widget=forms.HiddenInput, initial=uuid4)
    seen = SignedJsonField()
    reason = forms.CharField(
        label=_("Reason"),
        max_length=2000,
        widget=forms.Textarea({"rows": 2}),
        help_text=_("Kept for good, with your name."),
    )

    def params(self) -> Json:
        """Override it where a cleaned value is not JSON."""
        own = OperationForm.base_fields
        return {name: value for name, value in self.cleaned_data.items() if name not in own}


class Sight(NamedTuple):
    """The target as it stands when the page is asked for."""

    target: Any
    subject: str
    facts: Json


class OperationView(FormView):  # type: ignore[type-arg]
    """Give it an `operation`, and a `target` in the URL. Wrap it in `admin_site.admin_view`.

    `extra_fields` adds fields that depend on `self.sight`, such as a `MoneyField`. A template that
    extends this one may replace its `preview` block.
    """

    operation: Operation[Any] = None  # type: ignore[assignment]
    form_class: type[OperationForm] = OperationForm
    template_name = "console/operation.html"
    # Where "Go back" leads, and by default where the act does.
    back_url: Any = None

    def get_target(self) -> str:
        return str(self.kwargs["target"])

    def get_back_url(self) -> str:
        return str(self.back_url or reverse("admin:index"))

    def get_done_url(self, act: Act) -> str:
        return self.get_back_url()

    def acted(self, act: Act) -> None:
        """Called once the act is on record, and again after a double click."""

    def extra_fields(self) -> dict[str, forms.Field]:
        return {}

    def needs_approval(self) -> bool:
        """Only for telling the person beforehand. The operation has the last word."""
        return False

    @cached_property
    def sight(self) -> Sight:
        operation = self.operation
        try:
            with transaction.atomic():
                target = operation.lock(self.get_target())
                return Sight(target, operation.subject(target)[0], operation.facts(target))
        except ObjectDoesNotExist:
            raise Http404 from None

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not request.user.has_perm(self.operation.permission):
            raise PermissionDenied
        try:
            return super().dispatch(request, *args, **kwargs)
        except NotAllowed as refusal:
            messages.error(request, str(refusal))
            return redirect(self.get_back_url())

    def get_initial(self) -> dict[str, Any]:
        return super().get_initial() | {"seen": self.sight.facts}

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        form.fields.update(self.extra_fields())
        form.order_fields([name for name in form.fields if name != "reason"])
        form.visible_fields()[0].field.widget.attrs["autofocus"] = True
        return form

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return {
            **admin.site.each_context(self.request),
            "title": self.operation.label,
            "help": getattr(self.operation, "help", ""),
            "subject": self.sight.subject,
            "facts": describe(self.sight.facts),
            "needs_approval": self.needs_approval(),
            "back": self.get_back_url(),
            **super().get_context_data(**kwargs),
        }

    def form_valid(self, form: OperationForm) -> HttpResponse:
        try:
            act = workflow.submit(
                self.operation,
                self.get_target(),
                user=cast(User, self.request.user),
                reason=form.cleaned_data["reason"],
                params=form.params(),
                seen=form.cleaned_data["seen"],
                token=form.cleaned_data["token"],
            )
        except workflow.Stale as stale:
            changes = describe_changes(stale.changes, self.sight.facts.get("currency", ""))
            messages.warning(self.request, " ".join([str(stale), *map(_sentence, changes)]))
            return redirect(self.get_back_url())
        except NotAllowed as refusal:
            form.add_error(None, str(refusal))
            return self.form_invalid(form)

        self.acted(act)
        if act.state == Act.State.WAITING:
            message = _("%(act)s: waiting for a second person's approval.")
        else:
            message = (
                _("%(act)s: done.") if act.state == Act.State.DONE else _("%(act)s: not done.")
            )
        messages.success(self.request, message % {"act": self.operation.label})
        return redirect(self.get_done_url(act))


def _sentence(row: tuple[str, str]) -> str:
    return "{}: {}.".format(*row)
