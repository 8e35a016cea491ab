from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from refunds.models import Cancellation, Cause, Stage


class Payee(models.TextChoices):
    RESTAURANT = "restaurant", _("Restaurant")
    COURIER = "courier", _("Courier")


class Rule(models.Model):
    """A row of the policy table. A change is a new row with a later start."""

    payee = models.CharField(_("payee"), max_length=12, choices=Payee)
    # Set in a rule that overrides the general one for a single restaurant.
    payee_id = models.CharField(_("only for"), max_length=100, blank=True)
    # Empty for couriers, whose fee does not depend on the kitchen.
    stage = models.CharField(_("stage"), max_length=12, choices=Stage, blank=True)
    cause = models.CharField(_("cause"), max_length=12, choices=Cause)
    percent = models.DecimalField(_("percent"), max_digits=5, decimal_places=2)
    starts_at = models.DateTimeField(_("starts"))

    class Meta:
        verbose_name = _("policy rule")
        verbose_name_plural = _("policy rules")
        constraints = [
            models.UniqueConstraint(
                fields=["payee_id", "payee", "stage", "cause", "starts_at"], name="rule_is_unique"
            ),
            models.CheckConstraint(
                condition=Q(percent__gte=-100, percent__lte=100), name="rule_within_the_base"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.payee} {self.stage} {self.cause}: {self.percent}%"


class Accrual(models.Model):
    """An entry in the ledger. It is never changed; a correction is a new entry."""

    cancellation = models.ForeignKey(
        Cancellation, models.PROTECT, related_name="accruals", db_index=False
    )
    payee = models.CharField(_("payee"), max_length=12, choices=Payee)
    payee_id = models.CharField(_("payee's id"), max_length=100)
    # Its place among the payee's entries for this cancellation, from 1.
    number = models.PositiveSmallIntegerField()
    amount = models.BigIntegerField(_("amount"))
    currency = models.CharField(_("currency"), max_length=3)
    recorded_at = models.DateTimeField(_("recorded"))
    # How it was worked out, copied so that the entry explains itself for good.
    rule = models.ForeignKey(Rule, models.PROTECT, null=True, db_index=False)
    stage = models.CharField(_("stage"), max_length=12, choices=Stage, blank=True)
    cause = models.CharField(_("cause"), max_length=12, choices=Cause)
    base = models.BigIntegerField(_("base"))
    percent = models.DecimalField(_("percent"), max_digits=5, decimal_places=2)

    class Meta:
        verbose_name = _("accrual")
        verbose_name_plural = _("accruals")
        constraints = [
            models.UniqueConstraint(
                fields=["cancellation", "payee", "number"], name="order_accrues_once"
            ),
            models.CheckConstraint(condition=~Q(amount=0), name="accrual_is_not_zero"),
        ]

    def __str__(self) -> str:
        return f"{self.payee_id}: {self.amount} {self.currency}"
