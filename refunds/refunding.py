"""The step that gives a customer's money back.

When a send is safe is decided in `sagas.decisions`, from the guarantees worked out here. Which of
a provider's refunds is ours is decided in `refunds.matching`.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from refunds import matching, outside, repayments
from refunds.config import business
from refunds.models import Cancellation, Payment, Repayment
from refunds.providers.base import CANNOT_RECEIVE, Provider, RefundRequest
from refunds.requests import Request
from sagas.config import engine
from sagas.decisions import Guarantees
from sagas.definitions import Action, Compensation, Report, StepPlan
from sagas.http import Http, unreadable
from sagas.keys import derive_key
from sagas.models import Step
from sagas.states import CallFailed, NeedsPerson, Outcome, Reason, State, Verdict

# Stands in for an unstated settle window where the provider itself would refuse a duplicate.
CAPPED_SETTLE_WINDOW = 15 * 60


def plan_refund(request: Request, payment: Payment, amount: int, reference: str) -> StepPlan:
    body = request.body(
        payment_id=payment.payment_id,
        amount=amount,
        currency=request.currency,
        charged=payment.amount,
        captured=payment.captured,
    )
    return StepPlan(RefundPayment.name, payment.provider, reference, body)


def is_refund(step: Step) -> bool:
    return step.name in (RefundPayment.name, RefundToWallet.name) and bool(step.body)


def provider_of(step: Step) -> Provider:
    try:
        return business().providers[step.service]
    except KeyError:
        raise NeedsPerson(Reason.NOT_CONFIGURED) from None


def request_of(step: Step) -> RefundRequest:
    return RefundRequest(reference=step.key, idempotency_key=step.idempotency_key, **step.body)


class RefundPayment(Action):
    name = "payment"
    moves_value = True
    method = Repayment.Method.PROVIDER

    def guarantees(self, step: Step) -> Guarantees:
        provider = provider_of(step)
        can = provider.capabilities()
        window = provider.settle_window
        if window is None and can.caps_refunds and 2 * step.body["amount"] > step.body["charged"]:
            window = CAPPED_SETTLE_WINDOW
        # A repeat must land while its key is still remembered, not merely leave here by then.
        lifetime = can.key_lifetime or 0
        margin = max(lifetime / 10, provider.timeout + (provider.settle_window or 0))
        return Guarantees(
            key_protects_for=max(lifetime - margin, 0),
            lookup=can.lookup != "none",
            settle_window=window,
            poll_every=provider.poll_every,
            recheck_after=provider.recheck_after,
        )

    async def send(self, step: Step, http: Http) -> Outcome:
        request = request_of(step)
        remote = await provider_of(step).refund(request, http)
        if (remote.amount, remote.currency) != (request.amount, request.currency):
            raise unreadable(f"the provider answered {remote.amount} {remote.currency[:3]}")
        return matching.outcome_of(remote)

    async def look(self, step: Step, http: Http) -> Outcome:
        provider = provider_of(step)
        try:
            listed = await provider.list_refunds(request_of(step), http)
        except CallFailed as failure:
            # Whatever went wrong, a lookup that failed says nothing about the refund.
            verdict = (
                Verdict.BROKEN if failure.outcome.verdict == Verdict.BROKEN else Verdict.NOT_DONE
            )
            return replace(failure.outcome, verdict=verdict, key_spent=False, data=None)
        by_amount = provider.capabilities().lookup == "amount"
        return Outcome(Verdict.ABSENT, data=matching.Listing(listed, by_amount))

    def interpret(self, reports: Sequence[Report], now: datetime) -> None:
        matching.reject_stale_replays(reports)
        matching.read_listings(reports, now)
        for report in reports:
            if _has_vanished(report, now):
                report.outcome = Outcome(
                    Verdict.ACCEPTED, "no longer listed", attention=Reason.UNCONFIRMED
                )
        outside.flag_shortfalls(reports, now)

    def apply(self, reports: Sequence[Report], now: datetime) -> None:
        repayments.record(reports, self.method, now)


class RefundToWallet(RefundPayment, Compensation):
    name = "wallet"
    method = Repayment.Method.WALLET

    def plan(self, step: Step, outcome: Outcome | None) -> StepPlan | None:
        """Only with consent, and only where the card has provably received nothing."""
        if not (outcome and outcome.code == CANNOT_RECEIVE) or step.doubted_at:
            return None
        cancellation = Cancellation.objects.filter(saga=step.saga_id).first()
        if not (cancellation and cancellation.request["wallet_consent"]):
            return None
        return plan_wallet_refund(step, cancellation.request["customer_id"])


def _has_vanished(report: Report, now: datetime) -> bool:
    """A provider may drop a pending refund that fails, and then no poll would ever settle it."""
    step = report.step
    if (step.state, report.outcome.verdict) != (State.ACCEPTED, Verdict.ABSENT):
        return False
    patience = max(engine().retry.escalate_after, provider_of(step).settle_window or 0)
    return (now - (step.sent_at or step.budget_from)).total_seconds() >= patience


def plan_wallet_refund(step: Step, customer_id: str) -> StepPlan | None:
    """None where there is no wallet to use, or the payment never left the customer's account."""
    wallet = business().refunds.wallet_provider
    if not (wallet and wallet != step.service and customer_id and step.body["captured"]):
        return None
    key = derive_key(step.key, RefundToWallet.name)
    return StepPlan(RefundToWallet.name, wallet, key, step.body | {"customer_id": customer_id})


# Shared by every kind of saga that refunds, so that a batch reaches `interpret` whole.
REFUND_STEP = (RefundPayment(), RefundToWallet())
