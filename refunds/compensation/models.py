from django.db import models
from django.db.models import F, Q
from django.utils.translation import gettext_lazy as _

from refunds.models import Cancellation, Cause, Stage
from sagas.keys import derive_key
from sagas.models import Saga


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
    # Null ends an override: from its start, the general rule applies again.
    percent = models.DecimalField(_("percent"), max_digits=5, decimal_places=2, null=True)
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
            models.CheckConstraint(
                condition=Q(percent__isnull=False) | Q(payee_id__gt=""),
                name="general_rule_has_a_percent",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.payee} {self.stage} {self.cause}: {self.percent}%"


class Period(models.Model):
    """The time that one round of statements covers. It begins where the last one ended."""

    last_day = models.DateField(_("last day"), unique=True)
    starts_at = models.DateTimeField(_("from"), null=True)
    ends_at = models.DateTimeField(_("until"))
    # Closing takes many short transactions: first it gathers entries, then it writes statements.
    gathered_at = models.DateTimeField(null=True)
    closed_at = models.DateTimeField(_("closed"), null=True)

    class Meta:
        verbose_name = _("period")
        verbose_name_plural = _("periods")

    def __str__(self) -> str:
        return self.last_day.isoformat()


class Accrual(models.Model):
    """An entry in the ledger. Triggers refuse to change or delete it; a correction is a new one."""

    class Kind(models.TextChoices):
        POLICY = "policy", _("By policy")
        MANUAL = "manual", _("Recorded by hand")
        ADJUSTMENT = "adjustment", _("Adjustment")
        REVERSAL = "reversal", _("Reversal")

    cancellation = models.ForeignKey(
        Cancellation, models.PROTECT, related_name="accruals", db_index=False
    )
    payee = models.CharField(_("payee"), max_length=12, choices=Payee)
    payee_id = models.CharField(_("payee's id"), max_length=100)
    # Its place among the payee's entries for this cancellation, from 1.
    number = models.PositiveSmallIntegerField()
    kind = models.CharField(_("kind"), max_length=12, choices=Kind, default=Kind.POLICY)
    amount = models.BigIntegerField(_("amount"))
    currency = models.CharField(_("currency"), max_length=3)
    recorded_at = models.DateTimeField(_("recorded"))
    # How it was worked out, copied so that the entry explains itself for good.
    rule = models.ForeignKey(Rule, models.PROTECT, null=True, db_index=False)
    stage = models.CharField(_("stage"), max_length=12, choices=Stage, blank=True)
    cause = models.CharField(_("cause"), max_length=12, choices=Cause)
    base = models.BigIntegerField(_("base"))
    percent = models.DecimalField(_("percent"), max_digits=5, decimal_places=2, null=True)
    # Where it was filed. The triggers let each of these be stamped once.
    period = models.ForeignKey(
        Period, models.PROTECT, null=True, db_index=False, related_name="entries"
    )
    feed_position = models.BigIntegerField(null=True)

    class Meta:
        verbose_name = _("ledger entry")
        verbose_name_plural = _("ledger")
        indexes = [
            models.Index(fields=["recorded_at"], name="accrual_recorded"),
            models.Index(fields=["payee_id", "period"], name="accrual_payee"),
            models.Index(
                fields=["period"], condition=Q(period__isnull=False), name="accrual_period"
            ),
            # For the ledger's filters. The common values need none, and so cost a write nothing.
            models.Index(
                fields=["kind", "id"], condition=~Q(kind="policy"), name="accrual_by_hand"
            ),
            models.Index(fields=["id"], condition=Q(payee="courier"), name="accrual_to_courier"),
            models.Index(fields=["id"], condition=Q(period=None), name="accrual_awaits_period"),
            models.Index(
                fields=["id"], condition=Q(feed_position=None), name="accrual_awaits_feed"
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["cancellation", "payee", "number"], name="order_accrues_once"
            ),
            models.CheckConstraint(condition=~Q(amount=0), name="accrual_is_not_zero"),
            models.UniqueConstraint(
                fields=["feed_position"],
                condition=Q(feed_position__isnull=False),
                name="feed_position_is_unique",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.payee_id}: {self.amount} {self.currency}"


class Statement(models.Model):
    """What one payee is owed in one currency for one period. Only its state ever changes."""

    class State(models.TextChoices):
        NOTHING_DUE = "nothing_due", _("Nothing to pay")
        UNAPPROVED = "unapproved", _("Not approved yet")
        APPROVED = "approved", _("Approved")
        PAYING = "paying", _("Being paid")
        PAID = "paid", _("Paid")
        OWED_AGAIN = "owed_again", _("Payout failed; owed again")

    PAYABLE = (State.APPROVED, State.OWED_AGAIN)

    period = models.ForeignKey(
        Period, models.PROTECT, related_name="statements", verbose_name=_("period")
    )
    payee = models.CharField(_("payee"), max_length=12, choices=Payee)
    payee_id = models.CharField(_("payee's id"), max_length=100)
    currency = models.CharField(_("currency"), max_length=3)
    # The total of the payee's previous statement, if that was negative.
    brought_forward = models.BigIntegerField(_("brought forward"))
    accrued = models.BigIntegerField(_("accrued"))
    total = models.BigIntegerField(_("total"))
    state = models.CharField(_("state"), max_length=12, choices=State, db_index=True)

    class Meta:
        verbose_name = _("statement")
        verbose_name_plural = _("statements")
        constraints = [
            models.UniqueConstraint(
                fields=["payee_id", "payee", "currency", "period"], name="statement_is_unique"
            ),
            models.CheckConstraint(
                condition=Q(brought_forward__lte=0, total=F("brought_forward") + F("accrued")),
                name="statement_adds_up",
            ),
            models.CheckConstraint(
                condition=Q(total__gt=0) | Q(state="nothing_due"), name="only_a_debt_is_paid"
            ),
        ]

    def __str__(self) -> str:
        return self.reference

    @property
    def reference(self) -> str:
        """Its name outside the portal. It holds no row id, so a restore does not change it."""
        return f"{self.period}-{self.payee}-{self.payee_id}-{self.currency}"

    @property
    def entries(self) -> models.QuerySet[Accrual]:
        return Accrual.objects.filter(
            period=self.period_id, payee=self.payee, payee_id=self.payee_id, currency=self.currency
        )


class PayoutFile(models.Model):
    """Payouts that Finance takes to the bank, where no payout service is configured."""

    period = models.ForeignKey(Period, models.PROTECT, related_name="payout_files")
    created_at = models.DateTimeField(_("made"))

    def __str__(self) -> str:
        return f"payouts-{self.period}-{self.pk}"

    @property
    def unsettled(self) -> models.QuerySet["Payout"]:
        return self.payouts.filter(paid_at=None, failed_at=None)


class Payout(models.Model):
    """One try at paying a statement. With `paid_at` and then `failed_at`, it bounced."""

    statement = models.ForeignKey(Statement, models.PROTECT, related_name="payouts", db_index=False)
    # Its place among the statement's payouts, from 1.
    number = models.PositiveSmallIntegerField()
    saga = models.OneToOneField(Saga, models.PROTECT, null=True, related_name="payout")
    file = models.ForeignKey(PayoutFile, models.PROTECT, null=True, related_name="payouts")
    # The payout service's id for the transfer, or the reference that a person recorded.
    transfer_id = models.CharField(_("transfer"), max_length=200, blank=True)
    started_at = models.DateTimeField(_("started"))
    paid_at = models.DateTimeField(_("paid"), null=True, db_index=True)
    failed_at = models.DateTimeField(_("failed"), null=True, db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["statement", "number"], name="payout_is_unique"),
            models.UniqueConstraint(
                fields=["statement"], condition=Q(failed_at=None), name="statement_is_paid_once"
            ),
            models.CheckConstraint(
                condition=Q(saga=None, file__isnull=False) | Q(saga__isnull=False, file=None),
                name="payout_goes_one_way",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.statement} #{self.number}"

    @property
    def key(self) -> str:
        of = self.statement
        return derive_key(of.payee, of.payee_id, of.currency, str(of.period), self.number)


class Mutex(models.Model):
    """A row to lock, for work that has none of its own."""

    name = models.CharField(max_length=200, primary_key=True)

    def __str__(self) -> str:
        return self.name

    @classmethod
    def hold(cls, name: str) -> None:
        """Until the transaction ends."""
        cls.objects.select_for_update().get_or_create(name=name)
