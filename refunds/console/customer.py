"""What support tells a customer. Trouble with a step never reaches these words."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Prefetch, prefetch_related_objects
from django.utils.translation import gettext as _

from refunds.console.formats import day, moment
from refunds.models import Cancellation, Order, Refund, Repayment
from refunds.money import format_money

Method = Repayment.Method

# How long the money may take to show once it is confirmed. Card issuers quote ten working days.
SHOWS_WITHIN: dict[str, timedelta] = {
    Method.PROVIDER: timedelta(days=14),
    Method.SOMEONE_ELSE: timedelta(days=14),
    Method.BANK_TRANSFER: timedelta(days=4),
    Method.WALLET: timedelta(0),
}


@dataclass(frozen=True)
class RefundView:
    refund: Refund
    now: datetime

    @property
    def repayments(self) -> list[Repayment]:
        return [each for each in self.refund.repayments.all() if not each.failed_at]

    @property
    def method(self) -> str:
        ours = (each.method for each in self.repayments if each.method != Method.SOMEONE_ELSE)
        return next(ours, Method.PROVIDER)

    @property
    def destination(self) -> str:
        if self.method == Method.WALLET:
            return _("your wallet")
        if self.method == Method.BANK_TRANSFER:
            return _("your bank account")
        return self.refund.payment.label or _("your original payment method")

    @property
    def sent_at(self) -> datetime | None:
        if self.refund.status == Refund.Status.PROMISED:
            return None
        return max((each.recorded_at for each in self.repayments), default=None)

    @property
    def is_late(self) -> bool:
        refund = self.refund
        return not (refund.paid_at or refund.withdrawn_at) and refund.due_by < self.now

    @property
    def shows_by(self) -> datetime | None:
        """None while no honest date can be given."""
        if self.refund.withdrawn_at or self.is_late:
            return None
        return (self.refund.paid_at or self.refund.due_by) + SHOWS_WITHIN[self.method]

    @property
    def sentence(self) -> str:
        refund = self.refund
        if not refund.payment.captured:
            text = (
                _("You were never charged: the hold of %(amount)s on %(where)s has been released.")
                if refund.paid_at
                else _(
                    "You were never charged: we are releasing the hold of %(amount)s on %(where)s."
                )
            )
        elif refund.paid_at and self.method == Method.WALLET:
            text = _("We refunded %(amount)s to your wallet on %(paid)s, and you can use it now.")
        elif refund.paid_at:
            text = _(
                "We refunded %(amount)s to %(where)s on %(paid)s, and it should show by %(shows)s."
            )
        elif self.is_late:
            text = _(
                "We promised you %(amount)s back to %(where)s on %(promised)s. "
                "It is taking longer than it should, and the promise stands."
            )
        elif refund.status == Refund.Status.SENT:
            text = _(
                "We have sent a refund of %(amount)s to %(where)s and are waiting for "
                "confirmation. It should show by %(shows)s."
            )
        else:
            text = _(
                "We will refund %(amount)s to %(where)s by %(due)s, as promised on %(promised)s, "
                "and it should show by %(shows)s."
            )
        return text % {
            "amount": format_money(refund.amount, refund.currency),
            "where": self.destination,
            "promised": day(refund.promised_at),
            "due": moment(refund.due_by),
            "paid": refund.paid_at and day(refund.paid_at),
            "shows": self.shows_by and day(self.shows_by),
        }


@dataclass(frozen=True)
class OrderView:
    order: Order
    now: datetime

    @classmethod
    def of(cls, orders: list[Order], now: datetime) -> list["OrderView"]:
        refunds = Prefetch("payments__refunds", Refund.objects.order_by("pk"))
        prefetch_related_objects(orders, "cancellations", refunds, "payments__refunds__repayments")
        return [cls(order, now) for order in orders]

    @property
    def cancellation(self) -> Cancellation | None:
        standing = (each for each in self.order.cancellations.all() if not each.withdrawn_at)
        return next(standing, None)

    @property
    def payments(self) -> list[tuple[object, list[RefundView]]]:
        return [
            (payment, [RefundView(refund, self.now) for refund in payment.refunds.all()])
            for payment in sorted(self.order.payments.all(), key=lambda payment: payment.pk)
        ]

    @property
    def refunds(self) -> list[RefundView]:
        views = (view for _payment, views in self.payments for view in views)
        return [view for view in views if not view.refund.withdrawn_at]

    @property
    def sentence(self) -> str:
        said = [view.sentence for view in self.refunds]
        if not said:
            was_charged = self.order.payments.all()
            said = [_("No refund is due.") if was_charged else _("You were not charged for it.")]
        if self.cancellation:
            when = day(self.cancellation.cancelled_at)
            said.insert(0, _("Your order was cancelled on %(day)s.") % {"day": when})
        elif self.order.cancellations.all():
            said.insert(0, _("The cancellation of your order was a mistake, and was withdrawn."))
        return " ".join(said)
