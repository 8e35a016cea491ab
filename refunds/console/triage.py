"""Taking, handing over, snoozing, noting and escalating."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any
from uuid import uuid4

from django import forms
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _

from refunds.acts.roles import APPROVE, FINANCE, OPERATE
from refunds.console.models import Case, Note
from sagas import clock

Kind = Note.Kind

# Support may do these. The rest is for whoever works the queue.
OPEN_TO_SUPPORT = (Kind.NOTE, Kind.ESCALATE)
WORKS_THE_QUEUE = (OPERATE, APPROVE, FINANCE)

SNOOZES = [(15, _("15 minutes")), (60, _("1 hour")), (240, _("4 hours")), (1440, _("1 day"))]


def colleagues() -> QuerySet[User]:
    codenames = [permission.partition(".")[2] for permission in WORKS_THE_QUEUE]
    able = (
        Q(is_superuser=True)
        | Q(groups__permissions__codename__in=codenames)
        | Q(user_permissions__codename__in=codenames)
    )
    return User.objects.filter(able, is_active=True, is_staff=True).distinct().order_by("username")


class TriageForm(forms.Form):
    """`kind` is the button that was pressed."""

    kind = forms.ChoiceField(choices=Kind.choices)
    token = forms.UUIDField(widget=forms.HiddenInput, initial=uuid4)
    text = forms.CharField(
        label=_("Note"), required=False, max_length=2000, widget=forms.Textarea({"rows": 2})
    )
    recipient = forms.ModelChoiceField(
        colleagues(), label=_("Colleague"), required=False, empty_label=_("Choose a colleague")
    )
    minutes = forms.TypedChoiceField(
        label=_("Snooze for"), choices=SNOOZES, coerce=int, required=False
    )

    REQUIRED = {
        Kind.NOTE: ("text", _("Write the note first.")),
        Kind.ESCALATE: ("text", _("Say what ops should look into.")),
        Kind.ANSWER: ("text", _("Write the answer for support first.")),
        Kind.HAND_OVER: ("recipient", _("Choose a colleague first.")),
        Kind.SNOOZE: ("minutes", _("Choose how long to snooze.")),
    }

    def clean(self) -> None:
        if not self.errors and (needed := self.REQUIRED.get(self.cleaned_data["kind"])):
            field, complaint = needed
            if not self.cleaned_data[field]:
                self.add_error(field, complaint)

    def confirmation(self) -> str:
        kind = Kind(self.cleaned_data["kind"])
        return str(_("Note added.")) if kind == Kind.NOTE else f"{kind.label}."

    @transaction.atomic
    def save(self, saga_ids: Collection[int], user: User) -> None:
        data, now = self.cleaned_data, clock.now()
        kind, token = data["kind"], data["token"]
        if Note.objects.filter(saga__in=saga_ids, token=token, kind=kind).exists():
            return
        recipient = data["recipient"] if kind == Kind.HAND_OVER else None
        until = now + timedelta(minutes=data["minutes"]) if kind == Kind.SNOOZE else None
        effects: dict[str, dict[str, Any]] = {
            Kind.TAKE: {"owner": user},
            Kind.HAND_OVER: {"owner": recipient, "snoozed_until": None},
            Kind.SNOOZE: {"snoozed_until": until},
            Kind.WAKE: {"snoozed_until": None},
            Kind.ESCALATE: {"escalated_at": now, "snoozed_until": None},
            Kind.ANSWER: {"escalated_at": None},
        }
        if effect := effects.get(kind):
            Case.objects.bulk_create(
                [Case(saga_id=pk, **effect) for pk in sorted(saga_ids)],
                update_conflicts=True,
                unique_fields=["saga"],
                update_fields=list(effect),
            )
        said = {"kind": kind, "text": data["text"], "recipient": recipient, "until": until}
        Note.objects.bulk_create(
            [Note(saga_id=pk, author=user, written_at=now, token=token, **said) for pk in saga_ids],
            ignore_conflicts=True,
        )
