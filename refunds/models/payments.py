"""What customers paid, what we promised back, and what went back."""

from django.db import models
from django.db.models import F, Q
from django.utils.translation import gettext_lazy as _

from refunds.models.orders import Order
from refunds.search_keys import SearchKey
from sagas.models import Step

BY_SOMEONE_ELSE = Q(method="someone_else")


def _when_set(field: str, name: str) -> models.Index:
    return models.Index(fields=[field], condition=Q(**{f"{field}__isnull": False}), name=name)


class Payment(models.Model):
    order = models.ForeignKey(Order, models.PROTECT, related_name="payments")
    provider = models.CharField(_("provider"), max_length=100)
    payment_id = models.CharField(_("payment"), max_length=100)
    payment_key = SearchKey(max_length=100, default="", editable=False)
    label = models.CharField(_("label"), max_length=100, blank=True)
    amount = models.BigIntegerField(_("charged"))
    captured = models.BooleanField(_("captured"), default=True)
    # What our refunds have paid or may yet pay: promised, in flight and unknown alike.
    promised = models.BigIntegerField(_("promised"), default=0)
    # Other people's refunds, as far as a request declared them or a person reviewed them.
    accounted_outside = models.BigIntegerField(_("refunded by others"), default=0)
    # Only withdrawn requests have named it, so the next may correct its order and its amount.
    correctable = models.BooleanField(default=False)

    class Meta:
        verbose_name = _("payment")
        verbose_name_plural = _("payments")
        indexes = [models.Index(fields=["payment_key"], name="payment_key")]
        constraints = [
            models.UniqueConstraint(fields=["payment_id", "provider"], name="payment_is_unique"),
            models.CheckConstraint(
                condition=Q(promised__gte=0, accounted_outside__gte=0)
                & Q(amount__gte=F("promised") + F("accounted_outside")),
                name="payment_not_over_refunded",
            ),
        ]

    def __str__(self) -> str:
        return self.payment_id

    @property
    def identity(self) -> tuple[str, str]:
        return self.provider, self.payment_id


class Refund(models.Model):
    """A promise to give money back. Its amount and its time never change."""

    class Status(models.TextChoices):
        PROMISED = "promised", _("Promised")
        SENT = "sent", _("Sent")
        PAID = "paid", _("Confirmed")
        WITHDRAWN = "withdrawn", _("Withdrawn")

    payment = models.ForeignKey(Payment, models.PROTECT, related_name="refunds")
    step = models.OneToOneField(Step, models.PROTECT, related_name="refund")
    reference = models.CharField(_("our reference"), max_length=32)
    amount = models.BigIntegerField(_("amount"))
    currency = models.CharField(_("currency"), max_length=3)
    status = models.CharField(_("status"), max_length=12, choices=Status, default=Status.PROMISED)
    promised_at = models.DateTimeField(_("promised"))
    due_by = models.DateTimeField(_("due by"))
    paid_at = models.DateTimeField(_("confirmed"), null=True)
    withdrawn_at = models.DateTimeField(_("withdrawn"), null=True)
    # Of other people's refunds, what was allowed for in this promise, or ruled out in its review.
    outside_not_ours = models.BigIntegerField(default=0)

    class Meta:
        verbose_name = _("refund")
        verbose_name_plural = _("refunds")
        indexes = [
            models.Index(fields=["promised_at"], name="refund_promised"),
            _when_set("paid_at", "refund_paid"),
            _when_set("withdrawn_at", "refund_withdrawn"),
            models.Index(
                fields=["due_by"], condition=Q(paid_at=None, withdrawn_at=None), name="refund_owed"
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["reference"], condition=Q(withdrawn_at=None), name="reference_is_unique"
            ),
            models.CheckConstraint(condition=Q(amount__gt=0), name="refund_is_positive"),
            models.CheckConstraint(
                condition=Q(status__in=["promised", "sent"], paid_at=None, withdrawn_at=None)
                | Q(status="paid", paid_at__isnull=False, withdrawn_at=None)
                | Q(status="withdrawn", paid_at=None, withdrawn_at__isnull=False),
                name="refund_status_matches_times",
            ),
        ]

    def __str__(self) -> str:
        return self.reference


class Repayment(models.Model):
    """Money that went, or is going, to the customer towards a refund.

    With `paid_at` and then `failed_at`, it bounced. A failed one never comes back to life.
    """

    class Method(models.TextChoices):
        PROVIDER = "provider", _("Provider")
        WALLET = "wallet", _("Wallet")
        BANK_TRANSFER = "bank_transfer", _("Bank transfer")
        SOMEONE_ELSE = "someone_else", _("Someone else's refund")

    refund = models.ForeignKey(Refund, models.PROTECT, related_name="repayments")
    method = models.CharField(_("method"), max_length=16, choices=Method)
    provider = models.CharField(_("provider"), max_length=100, blank=True)
    # The provider's id for it, or the reference that a person recorded.
    provider_refund_id = models.CharField(_("refund id"), max_length=200, blank=True)
    refund_key = SearchKey(max_length=100, default="", editable=False)
    bank_reference = models.CharField(_("bank's reference"), max_length=200, blank=True)
    amount = models.BigIntegerField(_("amount"))
    recorded_at = models.DateTimeField(_("recorded"))
    paid_at = models.DateTimeField(_("confirmed"), null=True)
    failed_at = models.DateTimeField(_("failed"), null=True)

    class Meta:
        indexes = [
            models.Index(fields=["provider_refund_id"], name="repayment_provider_id"),
            models.Index(fields=["refund_key"], name="refund_key"),
            models.Index(fields=["refund"], condition=BY_SOMEONE_ELSE, name="repayment_by_others"),
            _when_set("paid_at", "repayment_paid"),
            _when_set("failed_at", "repayment_failed"),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["refund"],
                condition=Q(failed_at=None) & ~BY_SOMEONE_ELSE,
                name="refund_is_paid_once",
            ),
            models.CheckConstraint(condition=Q(amount__gt=0), name="repayment_is_positive"),
        ]

    def __str__(self) -> str:
        return self.provider_refund_id


class OutsideRefund(models.Model):
    """A refund that the provider holds and we did not ask for, from its dashboard perhaps."""

    payment = models.ForeignKey(
        Payment, models.PROTECT, related_name="outside_refunds", db_index=False
    )
    provider = models.CharField(_("provider"), max_length=100)
    provider_refund_id = models.CharField(_("refund id"), max_length=200)
    amount = models.BigIntegerField(_("amount"))
    failed = models.BooleanField(_("failed"), default=False)
    found_at = models.DateTimeField(_("found"))

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["payment", "provider", "provider_refund_id"],
                name="outside_refund_is_unique",
            )
        ]

    def __str__(self) -> str:
        return self.provider_refund_id


class RefundLimit(models.Model):
    """A row to lock while a currency's hourly limit is checked."""

    currency = models.CharField(max_length=3, primary_key=True)

    def __str__(self) -> str:
        return self.currency
