"""The payout saga. It runs in sequence, and a refused transfer undoes the booking."""

from collections.abc import Sequence
from datetime import datetime

from refunds.compensation.models import Payout
from refunds.config import business
from refunds.services import ServiceCall
from sagas.definitions import Compensation, Definition, Report, SagaPlan, StepPlan, register
from sagas.http import Http, unreadable
from sagas.keys import derive_key
from sagas.models import Step
from sagas.states import Outcome, State, Verdict


class Book(ServiceCall):
    name, path = "book", "entries"
    # A refusal after a lost reply may hide an entry, which would then never be reversed.
    moves_value = True


class ReverseEntry(ServiceCall, Compensation):
    name, path = "reverse_entry", "reversals"

    def plan(self, step: Step, outcome: Outcome | None) -> StepPlan:
        body = step.body | {"entry_key": step.idempotency_key}
        return StepPlan(self.name, step.service, derive_key(step.key, self.name), body)


class Transfer(ServiceCall):
    name, path = "transfer", "transfers"
    moves_value = True

    async def send(self, step: Step, http: Http) -> Outcome:
        outcome = await super().send(step, http)
        already_done = outcome.code == "already_done"
        if outcome.verdict == Verdict.DONE and not (already_done or _transfer_id(outcome)):
            raise unreadable("the body has no id")
        return outcome

    def apply(self, reports: Sequence[Report], now: datetime) -> None:
        for report in reports:
            if report.step.state == State.DONE and (transfer_id := _transfer_id(report.outcome)):
                Payout.objects.filter(saga=report.step.saga_id).update(transfer_id=transfer_id)


PAYOUT = register(
    Definition("payout", [(Book(), ReverseEntry()), (Transfer(), None)], in_sequence=True)
)


def plan(payout: Payout) -> SagaPlan:
    statement = payout.statement
    body = {
        "statement_id": statement.reference,
        "payout_number": payout.number,
        "payee": statement.payee,
        "payee_id": statement.payee_id,
        "period": str(statement.period),
        "amount": statement.total,
        "currency": statement.currency,
    }
    steps = [
        StepPlan(name, service, derive_key(payout.key, name), body, business().is_disabled(service))
        for name, service in [(Book.name, "accounting"), (Transfer.name, "payouts")]
    ]
    return SagaPlan(PAYOUT.kind, statement.reference, steps)


def _transfer_id(outcome: Outcome) -> str:
    value = outcome.data.get("id") if isinstance(outcome.data, dict) else None
    return str(value)[:200] if type(value) in (str, int) and str(value).isprintable() else ""
