"""What a refund step may still send, given what others have refunded."""

from datetime import datetime
from typing import NamedTuple

from django.db.models import Sum

from refunds import repayments
from refunds.models import Payment, Refund
from refunds.reasons import Need
from sagas import store
from sagas.models import Step


class Position(NamedTuple):
    """A refund step's place in its payment."""

    refund: Refund
    payment: Payment
    owed: int
    outside: int

    @classmethod
    def of(cls, step: Step) -> "Position":
        refund = Refund.objects.select_related("payment").get(step=repayments.refund_step_id(step))
        outside = refund.payment.outside_refunds.filter(failed=False).aggregate(sum=Sum("amount"))
        return cls(refund, refund.payment, step.body["amount"], outside["sum"] or 0)

    @property
    def unreviewed(self) -> int:
        return max(self.outside - self.payment.accounted_outside, 0)

    @property
    def most_still_owed(self) -> int:
        """Any more would take the payment's refunds past what was charged."""
        free = self.payment.amount - self.payment.promised - self.payment.accounted_outside
        return max(min(self.owed, self.owed + free - self.unreviewed), 0)

    @property
    def least_still_owed(self) -> int:
        return max(self.owed - self.unreviewed, 0)


def send_refund_again(step: Step, now: datetime) -> None:
    """On a person's word that ours was not paid, which says nothing of someone else's."""
    repayments.write_off_pending(step, now)
    store.send_again(step, now)
    if Position.of(step).unreviewed:
        store.park(step, Need.OUTSIDE_REFUND)
