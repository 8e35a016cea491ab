"""Whose refund a notice is about, and whether it is still news.

Notices come twice, late and in any order. A refund only moves from pending to succeeded to failed,
so a notice counts only where it moves its own refund forward.
"""

from dataclasses import dataclass, replace
from datetime import datetime

from refunds import matching
from refunds.config import business
from refunds.models import OutsideRefund, Payment, Refund, Repayment
from refunds.outside import close_after_transfer, write_off
from refunds.providers.base import Capabilities, RemoteRefund, RemoteStatus
from refunds.reasons import Need
from refunds.webhooks.models import Notice, Result
from sagas import store
from sagas.models import Step
from sagas.states import Call, Outcome, State, Verdict


def apply(notice: Notice, now: datetime) -> Result:
    """Call it in a transaction."""
    ids = [notice.payment_id, *notice.other_payment_ids]
    payments = Payment.objects.filter(provider=notice.provider, payment_id__in=ids)
    if not payments.exists():
        return Result.UNKNOWN_PAYMENT
    step_ids = Refund.objects.filter(payment__in=payments).values_list("step", flat=True)
    steps = store.lock(list(step_ids))
    payment, *_ = payments.order_by("pk").select_for_update()
    promised_meanwhile = step_ids.count() != len(steps)
    provider = business().providers.get(notice.provider)
    sending = any(step.calling == Call.SEND for step in _with_wallets(steps))
    if not provider or promised_meanwhile or sending:
        return Result.WAITING

    remote = notice.remote
    failure = Notice.objects.filter(
        provider=notice.provider, refund_id=remote.id, status=RemoteStatus.FAILED
    )
    if remote.status != RemoteStatus.FAILED and failure.exists():
        return Result.STALE
    return _Case(remote, payment, steps, provider.capabilities(), now).decide()


@dataclass
class _Case:
    """One notice, with its payment and the steps of that payment's refunds locked."""

    remote: RemoteRefund
    payment: Payment
    steps: list[Step]
    can: Capabilities
    now: datetime

    @property
    def failed(self) -> bool:
        return self.remote.status == RemoteStatus.FAILED

    def decide(self) -> Result:
        identity = {"provider": self.payment.provider, "provider_refund_id": self.remote.id}
        outside = self.payment.outside_refunds.filter(**identity)
        if came_back := self.failed and outside.filter(failed=False).first():
            write_off(came_back, self.payment)
            self.reopen_what_it_stood_in_for()
        for step in self.steps:
            recorded = Repayment.objects.filter(refund__step=step, **identity)
            if repayment := recorded.exclude(method=Repayment.Method.SOMEONE_ELSE).last():
                return self.update(step, repayment)
        if outside.exists():
            return Result.OUTSIDE if came_back else Result.STALE
        # The latest, since a withdrawn refund hands its reference on.
        if named := [step for step in self.steps if step.key == self.remote.reference]:
            return self.adopt(named[-1])
        if any(self.replay_will_tell(step) for step in self.steps):
            return Result.WAITING
        if not self.payment.captured and self.can.lookup != "none":
            return Result.STALE  # The provider's own entry for a void. The lookup sees the void.
        if not self.failed and (vouched := next(filter(self.was_made_by_hand, self.steps), None)):
            return self.settle(vouched)
        return self.note_outside(Result.OUTSIDE)

    def reopen_what_it_stood_in_for(self) -> None:
        steps = _with_wallets(self.steps)
        replaced = {step.compensates_id for step in steps}
        for step in steps:
            if step.state == State.DONE:
                store.settle(step, Call.NOTICE, Outcome(Verdict.ABSENT), self.now)
            elif step.state == State.COMPENSATED and step.pk not in replaced:
                close_after_transfer(step, self.now)
        self.payment.refresh_from_db()

    def update(self, step: Step, repayment: Repayment) -> Result:
        """We know this refund by its id."""
        if repayment.failed_at:
            refused = step.history.filter(verdict=Verdict.REFUSED, recorded_at=repayment.failed_at)
            if self.failed or refused.exclude(call=Call.PERSON).exists():
                return Result.STALE
            # A person gave it up for lost, and it went out after all.
            noted = self.payment.outside_refunds.filter(provider_refund_id=self.remote.id)
            return Result.STALE if noted.exists() else self.adopt(step)
        nothing_new = self.remote.bank_reference in ("", repayment.bank_reference)
        if self.remote.status == RemoteStatus.PENDING or (
            not self.failed and repayment.paid_at and nothing_new
        ):
            return Result.STALE
        return self.settle(step)

    def adopt(self, step: Step) -> Result:
        """It bears the step's reference, and no reply of ours has shown it."""
        repayments = Repayment.objects.filter(refund__step=step)
        own = repayments.exclude(method=Repayment.Method.SOMEONE_ELSE)
        live = own.filter(failed_at=None).first()
        if not self.fits(step) or (live and not _lacks_providers_id(live, step)):
            return self.note_outside(Result.SURPLUS)
        if not self.failed:
            return self.settle(step)
        # With a failure on record for each earlier key, this one can only be the present key's.
        earlier = own.filter(provider=step.service, failed_at__isnull=False).count()
        present = not step.key_spent and earlier >= step.key_serial
        if present or step.state == State.UNKNOWN:  # There it only stops sends, for a person.
            return self.settle(step, key_spent=present)
        return self.note_outside(Result.STALE)

    def settle(self, step: Step, key_spent: bool = False) -> Result:
        outcome = replace(matching.outcome_of(self.remote), key_spent=key_spent)
        if self.failed and step.attention == Need.BANK_TRANSFER:  # The transfer may have been made.
            outcome = replace(outcome, attention=Need.BANK_TRANSFER)
        try:
            store.settle(step, Call.NOTICE, outcome, self.now)
        except store.NotAllowed:  # Finished in another way.
            return self.note_outside(Result.SURPLUS)
        if self.failed:  # It is owed again, unless someone else has paid meanwhile.
            self.stop_if_unreviewed()
        return Result.APPLIED

    def fits(self, step: Step) -> bool:
        asked = step.body["amount"], step.body["currency"]
        return (self.remote.amount, self.remote.currency) == asked

    def was_made_by_hand(self, step: Step) -> bool:
        """A person has said that the step was paid, and may have given something else as its id."""
        live = Repayment.objects.filter(refund__step=step, failed_at=None)
        return (
            step.state == State.DONE
            and self.fits(step)
            and any(_lacks_providers_id(repayment, step) for repayment in live)
        )

    def replay_will_tell(self, step: Step) -> bool:
        """It may be ours without our reference, and the next send under our key gives the id.

        That send must be unable to pay on top of this refund, should it be someone else's.
        """
        return (
            self.can.lookup == "none"
            and step.state == State.UNKNOWN
            and step.progress.wants_sending
            and self.fits(step)
            and (
                self.failed
                or (self.can.caps_refunds and 2 * self.remote.amount > self.payment.amount)
            )
        )

    def note_outside(self, result: Result) -> Result:
        """Counts it against the payment. Unless it was declared, a person reviews what we owe."""
        OutsideRefund.objects.update_or_create(
            payment=self.payment,
            provider=self.payment.provider,
            provider_refund_id=self.remote.id,
            defaults={"amount": self.remote.amount, "failed": self.failed, "found_at": self.now},
        )
        if self.failed:
            return Result.STALE
        self.stop_if_unreviewed()
        return result

    def stop_if_unreviewed(self) -> None:
        standing = self.payment.outside_refunds.filter(failed=False)
        if sum(each.amount for each in standing) > self.payment.accounted_outside:
            for step in _with_wallets(self.steps):
                self.stop(step)

    def stop(self, step: Step) -> None:
        if step.progress.wants_sending:
            found = Outcome(Verdict.ABSENT, attention=Need.OUTSIDE_REFUND)
            store.settle(step, Call.NOTICE, found, self.now)
        elif (
            # It is parked already, but no lookup would stop it once it is woken.
            (self.can.lookup == "none" or step.compensates_id)
            and step.attention not in ("", Need.BANK_TRANSFER, Need.STAND_IN_FAILED)
            and step.state != State.ACCEPTED
        ):
            store.amend(step, self.now, attention=Need.OUTSIDE_REFUND)


def _with_wallets(steps: list[Step]) -> list[Step]:
    """Adds the steps that pay in their place. A wallet's own list shows no refund to the card."""
    wallets = Step.objects.filter(saga__in=[step.saga_id for step in steps], compensates__in=steps)
    return [*steps, *wallets.order_by("pk").select_for_update()]


def _lacks_providers_id(repayment: Repayment, step: Step) -> bool:
    """True if the reply gave no id, or only a person has said that the provider paid."""
    if repayment.method != Repayment.Method.PROVIDER:
        return False
    heard = step.history.exclude(call=Call.PERSON).filter(
        verdict__in=(Verdict.DONE, Verdict.ACCEPTED), recorded_at__gte=repayment.recorded_at
    )
    return not (repayment.provider_refund_id and heard.exists())
