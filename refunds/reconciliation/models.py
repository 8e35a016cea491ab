from datetime import timedelta

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from refunds.models import Repayment
from sagas import clock

# A chunk takes well under a second. To import again while it is only slow does no harm.
SILENT_FOR = timedelta(minutes=1)


class Result(models.TextChoices):
    MATCHED = "matched", _("Matched")
    ONLY_OURS = "only_ours", _("Only ours")
    ONLY_THEIRS = "only_theirs", _("Only theirs")
    WRONG_AMOUNT = "wrong_amount", _("Wrong amount")
    DUPLICATE = "duplicate", _("Duplicate")
    REVERSED = "reversed", _("Reversed")
    AMBIGUOUS = "ambiguous", _("Ambiguous")


EXCEPTION = ~Q(result="matched")
OPEN = Q(resolved_at=None)


class Report(models.Model):
    """One import of a provider's file. The file itself is not kept."""

    provider = models.CharField(_("provider"), max_length=100)
    name = models.CharField(_("file"), max_length=255)
    # Empty for the command.
    imported_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, verbose_name=_("by")
    )
    imported_at = models.DateTimeField(_("imported"))
    # The days in which our own refunds were looked for. Empty if the file does not tell.
    first_day = models.DateField(_("first day"), null=True)
    last_day = models.DateField(_("last day"), null=True)
    rows = models.IntegerField(default=0)
    rows_done = models.IntegerField(default=0)
    # When the import last got further. Empty once it has finished.
    working_at = models.DateTimeField(null=True)
    # By `Result`, for the whole file. Empty until the import has finished.
    counts = models.JSONField(default=dict)
    known_rows = models.IntegerField(_("rows imported before"), default=0)
    other_rows = models.IntegerField(_("rows that are not refunds"), default=0)

    class Meta:
        verbose_name = _("provider's report")
        verbose_name_plural = _("providers' reports")

    def __str__(self) -> str:
        return self.name

    @property
    def is_interrupted(self) -> bool:
        return self.working_at is not None and clock.now() - self.working_at > SILENT_FOR


class Finding(models.Model):
    """A row of a report, or a refund of ours that no row shows. While open, it is an exception."""

    # The same for the same row in any file, which is why an overlap adds nothing.
    key = models.CharField(max_length=32, unique=True)
    report = models.ForeignKey(
        Report, models.PROTECT, related_name="findings", verbose_name=_("report")
    )
    row = models.IntegerField(_("row"), null=True)
    refund_id = models.CharField(_("refund id"), max_length=200, blank=True)
    reference = models.CharField(_("our reference"), max_length=200, blank=True)
    payment_id = models.CharField(_("payment"), max_length=200, blank=True)
    amount = models.BigIntegerField(_("amount"))
    currency = models.CharField(_("currency"), max_length=3)
    day = models.DateField(_("day"), null=True)
    # The row says that the money came back.
    reversal = models.BooleanField(default=False)

    result = models.CharField(_("result"), max_length=12, choices=Result)
    repayment = models.ForeignKey(Repayment, models.PROTECT, null=True, related_name="findings")
    resolved_at = models.DateTimeField(_("resolved"), null=True)

    class Meta:
        verbose_name = _("exception")
        verbose_name_plural = _("exceptions")
        indexes = [
            models.Index(fields=["id"], condition=OPEN, name="finding_open"),
            models.Index(fields=["id"], condition=EXCEPTION, name="finding_exception"),
        ]

    def __str__(self) -> str:
        return self.refund_id or self.reference or self.payment_id
