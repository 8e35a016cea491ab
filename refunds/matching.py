"""Reading a provider's list of a payment's refunds: which is ours, and who made the rest?"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q

from refunds.models import OutsideRefund, Payment, Refund, Repayment
from refunds.outside import write_off
from refunds.providers.base import RemoteRefund, RemoteStatus
from refunds.reasons import Need
from refunds.repayments import refund_step_id
from sagas.definitions import Report
from sagas.models import Step
from sagas.states import Call, Outcome, State, Verdict


class Listing(NamedTuple):
    refunds: list[RemoteRefund]
    # The provider does not keep our reference, so only the amount can tell.
    by_amount: bool


def outcome_of(remote: RemoteRefund) -> Outcome:
    if remote.status == RemoteStatus.FAILED:
        error = f"refund failed {remote.code}".strip()
        return Outcome(Verdict.REFUSED, error, code=remote.code, data=remote, key_spent=True)
    verdict = Verdict.DONE if remote.status == RemoteStatus.SUCCEEDED else Verdict.ACCEPTED
    return Outcome(verdict, data=remote)


def reject_stale_replays(reports: Sequence[Report]) -> None:
    """A provider replays its first answer under a key, also after that refund has failed."""
    repeats = [
        (report, remote.id)
        for report in reports
        if report.call == Call.SEND
        if isinstance(remote := report.outcome.data, RemoteRefund) and remote.id
    ]
    if not repeats:
        return
    failed = Repayment.objects.filter(
        provider_refund_id__in=[refund_id for _, refund_id in repeats], failed_at__isnull=False
    )
    columns = ("refund__step", "provider", "refund__payment__payment_id", "provider_refund_id")
    owners = {row[1:]: row[0] for row in failed.order_by("pk").values_list(*columns)}
    for report, refund_id in repeats:
        step = report.step
        if owner := owners.get((step.service, step.body["payment_id"], refund_id)):
            # A withdrawn refund hands on its keys, but its failure is no answer to this one.
            verdict = Verdict.REFUSED if owner == refund_step_id(step) else Verdict.NOT_DONE
            report.outcome = Outcome(verdict, "refund failed", key_spent=True, retry_now=True)


def read_listings(reports: Sequence[Report], now: datetime) -> None:
    """Replaces each lookup's listing with what it means for its step."""
    lookups = [
        (report, listing)
        for report in reports
        if isinstance(listing := report.outcome.data, Listing)
        and (listing.refunds or listing.by_amount)
    ]
    if lookups:
        books = _open_books([report.step for report, _ in lookups])
        for report, listing in lookups:
            report.outcome = books[refund_step_id(report.step)].read(listing, report.step, now)


@dataclass
class _Book:
    """All that we know of one payment, which is locked."""

    payment: Payment
    steps: list[Step] = field(default_factory=list)
    repayments: list[tuple[int, Repayment]] = field(default_factory=list)  # By refund step.
    outside: dict[tuple[str, str], OutsideRefund] = field(default_factory=dict)
    cleared_to_send: bool = False

    def read(self, listing: Listing, step: Step, now: datetime) -> Outcome:
        if step.state == State.PENDING and not step.sent_at:
            self.reclaim(listing.refunds, step)
        recorded, unrecorded = self.split(listing.refunds, step)
        siblings = {other.key for other in self.steps} - {step.key}
        others = [remote for remote in unrecorded if remote.reference not in siblings]
        for other in self.steps_beside(step):
            made = _made_by_hand(others, other)
            if made and self.rests_on_a_word(other, listing.refunds):
                others.remove(made[0])
        must_wait = listing.by_amount and self.must_wait_its_turn(step)
        strangers = [] if must_wait else [r for r in others if r.reference != step.key]
        if recorded:
            self.note_outside([r for r in unrecorded if r.reference == step.key], step, now)
            return self.found(recorded, strangers, step, now)

        candidates = [remote for remote in unrecorded if _could_be(remote, step, listing.by_amount)]
        candidates = candidates or _made_by_hand(others, step)
        if listing.by_amount and len(candidates) > 1:
            return Outcome(Verdict.ABSENT, attention=Need.SEVERAL_MATCHES)
        if candidates:
            ours = min(candidates, key=lambda remote: list(RemoteStatus).index(remote.status))
            duplicates = [r for r in candidates if r != ours and r.status != RemoteStatus.FAILED]
            self.note_outside(duplicates, step, now)
            return self.found(ours, [r for r in strangers if r != ours], step, now)

        if must_wait:
            return Outcome(Verdict.DEFERRED, "another refund of this payment is in flight")
        self.note_outside(others, step, now)
        if self.has_unreviewed():
            # A hold keeps its reason, so whoever is about to pay is told through the error.
            error = "someone else has refunded it" if step.attention == Need.BANK_TRANSFER else ""
            return Outcome(Verdict.ABSENT, error, attention=Need.OUTSIDE_REFUND)
        self.cleared_to_send = True
        return Outcome(Verdict.ABSENT)

    def reclaim(self, listed: list[RemoteRefund], step: Step) -> None:
        """After a restore, our refund looks like someone else's until its request is replayed."""
        for remote in listed:
            is_ours = remote.reference == step.key and remote.status != RemoteStatus.FAILED
            if is_ours and (outside := self.outside.pop((step.service, remote.id), None)):
                write_off(outside, self.payment)
                outside.delete()

    def found(
        self, ours: RemoteRefund, strangers: list[RemoteRefund], step: Step, now: datetime
    ) -> Outcome:
        """After a failure, ours or a stand-in's, see whether someone has made up for it."""
        failed = ours.status == RemoteStatus.FAILED
        if failed or any(outside.failed for outside in self.outside.values()):
            self.note_outside(strangers, step, now)
        if failed and self.has_unreviewed():
            return replace(outcome_of(ours), attention=Need.OUTSIDE_REFUND)
        return outcome_of(ours)

    def has_unreviewed(self) -> bool:
        found = sum(outside.amount for outside in self.outside.values() if not outside.failed)
        return found > self.payment.accounted_outside

    def split(
        self, listed: list[RemoteRefund], step: Step
    ) -> tuple[RemoteRefund | None, list[RemoteRefund]]:
        """The refund already recorded as this step's, and those that we have no record of."""
        known = [(owner, each) for owner, each in self.repayments if each.provider == step.service]
        owners = {each.provider_refund_id: owner for owner, each in known if not each.failed_at}
        failed = {each.provider_refund_id for _, each in known if each.failed_at}
        recorded, unrecorded = None, []
        for remote in listed:
            if outside := self.outside.get((step.service, remote.id)):
                if remote.status == RemoteStatus.FAILED and not outside.failed:
                    write_off(outside, self.payment)
            elif remote.id in owners:
                if owners[remote.id] == refund_step_id(step):
                    recorded = remote
            # One that a person gave up for lost may have gone out after all.
            elif remote.id not in failed or remote.status != RemoteStatus.FAILED:
                unrecorded.append(remote)
        return recorded, unrecorded

    def rests_on_a_word(self, step: Step, listed: list[RemoteRefund]) -> bool:
        """Only a person says that it was paid: the list shows neither its id nor its reference."""
        recorded, unrecorded = self.split(listed, step)
        named = any(r.reference == step.key and r.status != RemoteStatus.FAILED for r in unrecorded)
        return not (recorded or named) and step.history.filter(call=Call.PERSON).exists()

    def must_wait_its_turn(self, step: Step) -> bool:
        """Two refunds in flight at once could not be told apart by amount."""
        return step.state != State.UNKNOWN and (
            self.cleared_to_send
            or any(
                other.state == State.UNKNOWN or (other.looked_at and other.progress.wants_sending)
                for other in self.steps_beside(step)
            )
        )

    def steps_beside(self, step: Step) -> list[Step]:
        return [each for each in self.steps if each.pk != step.pk and each.service == step.service]

    def note_outside(self, remotes: list[RemoteRefund], step: Step, now: datetime) -> None:
        for remote in remotes:
            self.outside[step.service, remote.id] = OutsideRefund.objects.create(
                payment=self.payment,
                provider=step.service,
                provider_refund_id=remote.id,
                amount=remote.amount,
                failed=remote.status == RemoteStatus.FAILED,
                found_at=now,
            )


def _fits(remote: RemoteRefund, step: Step) -> bool:
    return (remote.amount, remote.currency) == (step.body["amount"], step.body["currency"])


def _made_by_hand(others: list[RemoteRefund], step: Step) -> list[RemoteRefund]:
    """At most one. Whoever said that the step was paid may have made it at the provider."""
    paid = (r for r in others if r.status == RemoteStatus.SUCCEEDED and _fits(r, step))
    return list(paid)[:1] if step.state == State.DONE else []


def _could_be(remote: RemoteRefund, step: Step, by_amount: bool) -> bool:
    if not _fits(remote, step):
        return False
    # By amount, whatever existed before our send was noted as someone else's, so this one is new.
    return step.state == State.UNKNOWN if by_amount else remote.reference == step.key


def _open_books(steps: Sequence[Step]) -> dict[int, _Book]:
    """The book of each step's payment, by the id of the refund's own step."""
    asked = Refund.objects.filter(step__in=[refund_step_id(step) for step in steps])
    payments = Payment.objects.filter(pk__in=list(asked.values_list("payment", flat=True)))
    books = {each.pk: _Book(each) for each in payments.order_by("pk").select_for_update()}

    refunds = Refund.objects.filter(payment__in=books)
    by_step, by_refund, sagas = {}, {}, set()
    for pk, step_id, saga_id, payment_id in refunds.values_list(
        "pk", "step", "step__saga", "payment"
    ):
        by_step[step_id], by_refund[pk] = books[payment_id], step_id
        sagas.add(saga_id)
    for step in Step.objects.filter(Q(pk__in=by_step) | Q(compensates__in=by_step), saga__in=sagas):
        by_step[refund_step_id(step)].steps.append(step)
    for repayment in Repayment.objects.filter(refund__in=by_refund):
        owner = by_refund[repayment.refund_id]
        by_step[owner].repayments.append((owner, repayment))
    for outside in OutsideRefund.objects.filter(payment__in=books):
        books[outside.payment_id].outside[outside.provider, outside.provider_refund_id] = outside
    return by_step
