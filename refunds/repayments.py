"""Keeping refunds and repayments in step with what their steps have learnt."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from django.dispatch import Signal

from refunds.models import Refund, Repayment
from refunds.providers.base import RemoteRefund
from refunds.reasons import Need
from sagas.definitions import Report
from sagas.models import Step
from sagas.states import State, Verdict

# Sent inside the transaction that caused them, once a batch, with `refund_ids` and `now`.
refunds_paid = Signal()
refunds_failed = Signal()

BOUNCED = (Refund.Status.PAID, Refund.Status.PROMISED)


def refund_step_id(step: Step) -> int:
    """The step that a refund points at. A wallet step works on behalf of that one."""
    return step.compensates_id or step.pk


def record(reports: Sequence[Report], method: str, now: datetime) -> None:
    news = [
        report
        for report in reports
        if report.outcome.verdict in (Verdict.DONE, Verdict.ACCEPTED, Verdict.REFUSED)
    ]
    if not news:
        return
    rows = Refund.objects.filter(step__in=[refund_step_id(report.step) for report in news])
    refunds = {step: (pk, status) for step, pk, status in rows.values_list("step", "pk", "status")}
    standing = Repayment.objects.filter(
        refund__in=[pk for pk, _ in refunds.values()], failed_at=None
    )
    live = {each.refund_id: each for each in standing.exclude(method=Repayment.Method.SOMEONE_ELSE)}

    new, moved, failed = [], defaultdict(list), []
    for report in news:
        step, remote = report.step, report.outcome.data
        refund_id, status = refunds[refund_step_id(step)]
        repayment = live.get(refund_id)
        if repayment is None and isinstance(remote, RemoteRefund):
            repayment = Repayment(
                refund_id=refund_id,
                method=method,
                provider=step.service,
                amount=step.body["amount"],
                recorded_at=now,
            )
            new.append(repayment)
        if repayment:
            _update(repayment, report, now)
        if (new_status := _status_of(step)) != status:
            moved[new_status].append(refund_id)
        if step.state == State.FAILED or (status, new_status) == BOUNCED:
            failed.append(refund_id)

    Repayment.objects.bulk_create(new)
    for status, ids in moved.items():
        set_status(ids, status, now)
    if failed:
        refunds_failed.send(None, refund_ids=failed, now=now)


def _status_of(step: Step) -> str:
    if step.state == State.DONE and step.attention != Need.STAND_IN_FAILED:
        return Refund.Status.PAID
    return Refund.Status.SENT if step.state == State.ACCEPTED else Refund.Status.PROMISED


def _update(repayment: Repayment, report: Report, now: datetime) -> None:
    if isinstance(remote := report.outcome.data, RemoteRefund):
        repayment.provider_refund_id = remote.id or repayment.provider_refund_id
        repayment.bank_reference = remote.bank_reference or repayment.bank_reference
    if report.outcome.verdict == Verdict.REFUSED:
        repayment.failed_at = now
    elif report.step.state == State.DONE:
        repayment.paid_at = repayment.paid_at or now
    if repayment.pk:
        repayment.save()


def set_status(refund_ids: list[int], status: str, now: datetime) -> None:
    paid = status == Refund.Status.PAID
    Refund.objects.filter(pk__in=refund_ids).update(status=status, paid_at=now if paid else None)
    if paid:
        refunds_paid.send(None, refund_ids=refund_ids, now=now)


def add_paid(refund: Refund, method: str, amount: int, reference: str, now: datetime) -> None:
    """Records money that reached the customer without a call of ours."""
    Repayment.objects.create(
        refund=refund,
        method=method,
        amount=amount,
        bank_reference=reference,
        recorded_at=now,
        paid_at=now,
    )


def write_off_pending(step: Step, now: datetime) -> None:
    """Takes a person's word that what the provider accepted was never paid."""
    refund = Refund.objects.get(step=refund_step_id(step))
    refund.repayments.filter(paid_at=None, failed_at=None).update(failed_at=now)
    set_status([refund.pk], Refund.Status.PROMISED, now)
