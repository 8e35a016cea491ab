"""How people share out the work. Nothing here has any effect on a saga or on money."""

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from refunds.acts.models import Act
from sagas.models import Saga

ESCALATED = Q(escalated_at__isnull=False)


class Case(models.Model):
    """A saga that somebody has taken, snoozed or escalated."""

    saga = models.OneToOneField(Saga, models.CASCADE, primary_key=True, related_name="case")
    owner = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="cases"
    )
    snoozed_until = models.DateTimeField(null=True)
    # Set by support, and cleared when ops answer.
    escalated_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = ()
        indexes = [
            models.Index(fields=["escalated_at"], condition=ESCALATED, name="case_escalated")
        ]

    def __str__(self) -> str:
        return str(self.saga)


class Note(models.Model):
    class Kind(models.TextChoices):
        NOTE = "note", _("Note")
        ESCALATE = "escalate", _("Escalated to ops")
        ANSWER = "answer", _("Escalation answered")
        TAKE = "take", _("Taken")
        HAND_OVER = "hand_over", _("Handed over")
        SNOOZE = "snooze", _("Snoozed")
        WAKE = "wake", _("Snooze ended")

    saga = models.ForeignKey(Saga, models.CASCADE, related_name="notes", db_index=False)
    kind = models.CharField(max_length=12, choices=Kind)
    text = models.TextField(blank=True)
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="notes")
    written_at = models.DateTimeField()
    # To whom it was handed over, or until when it was snoozed.
    recipient = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+"
    )
    until = models.DateTimeField(null=True)
    # One for each form shown, so that a double click writes once.
    token = models.UUIDField()

    class Meta:
        default_permissions = ()
        constraints = [
            models.UniqueConstraint(fields=["saga", "token", "kind"], name="note_is_written_once")
        ]

    def __str__(self) -> str:
        return self.text


class Mention(models.Model):
    """Puts an act on many sagas into the story of each."""

    act = models.ForeignKey(Act, models.CASCADE, related_name="mentions")
    saga = models.ForeignKey(Saga, models.CASCADE, related_name="mentions", db_index=False)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["saga", "act"], name="mention_is_unique")]

    def __str__(self) -> str:
        return str(self.act)
