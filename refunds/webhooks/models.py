from django.db import models
from django.db.models import Q

from refunds.providers.base import RemoteRefund, RemoteStatus

WAITING = Q(due_at__isnull=False)


class Result(models.TextChoices):
    WAITING = "waiting"
    APPLIED = "applied"
    STALE = "stale"
    OUTSIDE = "outside"
    # It bears our reference, and went out although its promise was settled in another way.
    SURPLUS = "surplus"
    UNKNOWN_PAYMENT = "unknown_payment"


class Notice(models.Model):
    """What a provider's signed event said of one refund. The event's other data is not kept."""

    provider = models.CharField(max_length=100)
    payment_id = models.CharField(max_length=200)
    other_payment_ids = models.JSONField()
    refund_id = models.CharField(max_length=200)
    reference = models.CharField(max_length=200, blank=True)
    amount = models.BigIntegerField()
    currency = models.CharField(max_length=3)
    status = models.CharField(max_length=12)
    code = models.CharField(max_length=200, blank=True)
    bank_reference = models.CharField(max_length=200, blank=True)

    received_at = models.DateTimeField()
    result = models.CharField(max_length=16, choices=Result, default=Result.WAITING)
    due_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["due_at"], condition=WAITING, name="notice_waiting"),
            models.Index(fields=["payment_id"], condition=WAITING, name="notice_payment"),
            models.Index(fields=["id"], condition=Q(result=Result.SURPLUS), name="notice_surplus"),
        ]
        constraints = [
            # Adyen's events have no id, and Stripe says the same thing under several.
            models.UniqueConstraint(
                fields=["refund_id", "provider", "status", "bank_reference"], name="notice_is_news"
            )
        ]

    def __str__(self) -> str:
        return f"{self.refund_id}: {self.status}"

    @property
    def remote(self) -> RemoteRefund:
        return RemoteRefund(
            self.refund_id,
            self.reference or None,
            self.amount,
            self.currency,
            RemoteStatus(self.status),
            self.code,
            self.bank_reference,
        )
