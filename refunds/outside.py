"""Other people's refunds, which may stand in for ours, and may fail. The payment is locked."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import QuerySet, Sum

from refunds import repayments
from refunds.models import OutsideRefund, Payment, Refund, Repayment
from refunds.models.payments import BY_SOMEONE_ELSE
from refunds.reasons import Need
from sagas import store
from sagas.definitions import Report
from sagas.models import Step
from sagas.states import State, Verdict

CREDITS = Repayment.objects.filter(BY_SOMEONE_ELSE, failed_at=None)
# What a lookup says when it has read the list and found no refund of ours.
NOTHING_OF_OURS = (Verdict.ABSENT, Verdict.DEFERRED)


class Position(NamedTuple):
    """A refund step's place in its payment."""

    refund: Refund
    payment: Payment
    owed: int
    outside: int

    @classmethod
    def of(cls, step: Step) -> "Position":
        position: Position = vars(step).get("position") or cls._read([step])[0]
        return position

    @classmethod
    def preload(cls, steps: Sequence[Step]) -> None:
        """For a page that shows many steps and changes none."""
        for step, position in zip(steps, cls._read(steps), strict=True):
            vars(step)["position"] = position

    @classmethod
    def _read(cls, steps: Sequence[Step]) -> list["Position"]:
        ids = [repayments.refund_step_id(step) for step in steps]
        refunds = Refund.objects.select_related("payment__order").in_bulk(ids, field_name="step_id")
        payments = [refund.payment_id for refund in refunds.values()]
        standing = OutsideRefund.objects.filter(payment__in=payments, failed=False)
        outside = dict(standing.values_list("payment").annotate(Sum("amount")))
        return [
            cls(refund, refund.payment, step.body["amount"], outside.get(refund.payment_id, 0))
            for step, refund in zip(steps, map(refunds.__getitem__, ids), strict=True)
        ]

    @property
    def unreviewed(self) -> int:
        return max(self.outside - self.payment.accounted_outside, 0)

    @property
    def uncredited(self) -> int:
        """Negative once a refund that stood in for ours has failed."""
        return self.outside - _total(CREDITS.filter(refund__payment=self.payment))

    @property
    def most_still_owed(self) -> int:
        """Any more would take the payment's refunds past what was charged."""
        free = self.payment.amount - self.payment.promised - self.payment.accounted_outside
        return max(min(self.owed, self.owed + free - self.unreviewed), 0)

    @property
    def least_still_owed(self) -> int:
        could_be_ours = max(self.uncredited - self.refund.outside_not_ours, 0)
        return min(max(self.owed - could_be_ours, 0), self.most_still_owed)

    @property
    def shortfall(self) -> int:
        """What neither the step nor anyone else's refund pays."""
        return self.refund.amount - self.owed - _total(CREDITS.filter(refund=self.refund))

    def review(self, covered: int, reference: str, now: datetime) -> None:
        """People have seen the outside refunds, and say that `covered` of them is ours."""
        refund, payment = self.refund, self.payment
        if covered:
            repayments.add_paid(refund, Repayment.Method.SOMEONE_ELSE, covered, reference, now)
        payment.promised -= covered
        reviewed = max(self.outside, payment.accounted_outside)
        payment.accounted_outside = min(reviewed, payment.amount - payment.promised)
        payment.save()
        refund.outside_not_ours = max(self.uncredited, 0)
        refund.save(update_fields=["outside_not_ours"])


def write_off(outside: OutsideRefund, payment: Payment) -> None:
    """It has failed, and so no longer lowers what the payment can give back."""
    outside.failed = True
    outside.save(update_fields=["failed"])
    payment.accounted_outside = max(payment.accounted_outside - outside.amount, 0)
    payment.save(update_fields=["accounted_outside"])


def flag_shortfalls(reports: Sequence[Report], now: datetime) -> None:
    """A finished step needs a person again if a refund that stood in for it has failed."""
    finished = {
        repayments.refund_step_id(report.step): report
        for report in reports
        if report.outcome.verdict == Verdict.DONE
        or (report.step.state == State.DONE and report.outcome.verdict in NOTHING_OF_OURS)
    }
    credited = Repayment.objects.filter(BY_SOMEONE_ELSE, refund__step__in=finished)
    for step_id in set(credited.values_list("refund__step", flat=True)):
        report = finished[step_id]
        if _reckon_shortfall(report.step, now):
            report.outcome = replace(
                report.outcome, verdict=Verdict.DONE, attention=Need.STAND_IN_FAILED
            )


def close_after_transfer(step: Step, now: datetime) -> None:
    """As `flag_shortfalls`, for a step that was paid by bank transfer and so has no outcome."""
    refund, is_short = Position.of(step).refund, _reckon_shortfall(step, now) > 0
    status = Refund.Status.PROMISED if is_short else Refund.Status.PAID
    if status != refund.status:
        repayments.set_status([refund.pk], status, now)
    if (refund.status, status) == repayments.BOUNCED:
        repayments.refunds_failed.send(None, refund_ids=[refund.pk], now=now)
    attention = Need.STAND_IN_FAILED if is_short else ""
    store.amend(step, now, state=State.COMPENSATED, attention=attention)


def _reckon_shortfall(step: Step, now: datetime) -> int:
    """Takes back the credit for refunds that have failed, and returns what is missing."""
    payment = Payment.objects.select_for_update().get(pk=Position.of(step).payment.pk)
    position = Position.of(step)
    for credit in CREDITS.filter(refund=position.refund).order_by("-pk"):
        if (lost := min(-position.uncredited, credit.amount)) > 0:
            _take_back(credit, lost, now)
            payment.promised += lost
    payment.accounted_outside = min(payment.accounted_outside, payment.amount - payment.promised)
    payment.save()
    return position.shortfall


def _take_back(credit: Repayment, lost: int, now: datetime) -> None:
    """One credit may rest on several refunds, and those that still stand are not owed again."""
    credit.failed_at = now
    credit.save(update_fields=["failed_at"])
    if kept := credit.amount - lost:
        repayments.add_paid(credit.refund, credit.method, kept, credit.bank_reference, now)


def _total(rows: QuerySet[Any]) -> int:
    return int(rows.aggregate(total=Sum("amount", default=0))["total"])
