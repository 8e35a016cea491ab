from django.conf import settings
from django.db import models
from django.db.models import F, Q
from django.utils.translation import gettext_lazy as _

from sagas.models import Saga


class Act(models.Model):
    """Something that a person did, or asked to have approved."""

    class State(models.TextChoices):
        WAITING = "waiting", _("Waiting for approval")
        DONE = "done", _("Done")
        REJECTED = "rejected", _("Rejected")
        TAKEN_BACK = "taken_back", _("Taken back")
        VOID = "void", _("Void: things had changed")

    operation = models.CharField(_("act"), max_length=40)
    # The operation's own name for what it acts on, such as a step's id, and a name for people.
    target = models.CharField(max_length=200)
    subject = models.CharField(_("subject"), max_length=200)
    saga = models.ForeignKey(Saga, models.PROTECT, null=True, related_name="acts")
    params = models.JSONField(default=dict)
    # What the person saw. The act is void if that has changed by the time it would take effect.
    facts = models.JSONField(default=dict)
    result = models.JSONField(default=dict)
    # One for each form shown, so that a double click acts once.
    token = models.UUIDField(unique=True)

    state = models.CharField(_("state"), max_length=12, choices=State)
    reason = models.TextField(_("reason"))
    actor = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="acts", verbose_name=_("by")
    )
    requested_at = models.DateTimeField(_("requested"), db_index=True)
    approver = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        null=True,
        related_name="decided_acts",
        verbose_name=_("approver"),
    )
    decision_note = models.TextField(_("approver's note"), blank=True)
    decided_at = models.DateTimeField(_("decided"), null=True)

    class Meta:
        verbose_name = _("manual act")
        verbose_name_plural = _("manual acts")
        default_permissions = ()
        permissions = [
            ("support", "Can look up orders, add notes and escalate"),
            ("operate", "Can resolve stuck sagas"),
            ("approve", "Can approve other people's requests"),
            ("finance", "Can keep the ledger, close statements and reconcile"),
        ]
        constraints = [
            models.CheckConstraint(
                condition=~Q(approver=F("actor")), name="nobody_approves_own_act"
            ),
            models.UniqueConstraint(
                fields=["operation", "target"],
                condition=Q(state="waiting"),
                name="one_waiting_request_per_target",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.operation}: {self.subject}"
