"""An event on its way to one destination is a saga of one step."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from standardwebhooks import Webhook

from refunds.events.config import Destination
from sagas import store
from sagas.config import engine
from sagas.decisions import Guarantees
from sagas.definitions import Action, Definition, SagaPlan, StepPlan, register
from sagas.http import Http, classify
from sagas.keys import derive_key
from sagas.models import Step
from sagas.states import NeedsPerson, Outcome, Reason, Verdict


@dataclass(frozen=True)
class Message:
    subject: str
    body: dict[str, Any]


class Deliver(Action):
    name = "deliver"

    def destination(self, step: Step) -> Destination:
        destination = engine().services.get(step.service)
        if not isinstance(destination, Destination):
            raise NeedsPerson(Reason.NOT_CONFIGURED)
        return destination

    def guarantees(self, step: Step) -> Guarantees:
        self.destination(step)
        return super().guarantees(step)

    async def send(self, step: Step, http: Http) -> Outcome:
        destination = self.destination(step)
        if not destination.enabled:
            return Outcome(Verdict.DONE, "dropped: the destination is disabled")
        body = json.dumps(step.body, sort_keys=True).encode()
        signature = _sign(destination, step.key, body) if destination.secret else {}
        reply = await http.request(
            "POST",
            destination.url.get_secret_value(),
            headers={"Content-Type": "application/json", **signature},
            body=body,
            timeout=destination.timeout,
        )
        # Under Standard Webhooks, whatever is not a success is tried again.
        outcome = classify(reply)
        if outcome.verdict in (Verdict.REFUSED, Verdict.BROKEN):
            return replace(outcome, verdict=Verdict.NOT_DONE)
        return outcome


def _sign(destination: Destination, message_id: str, body: bytes) -> dict[str, str]:
    # Afresh for each attempt: receivers turn down a signature that is five minutes old.
    sent_at = datetime.now(UTC)
    signer = Webhook(destination.secret.get_secret_value())
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(int(sent_at.timestamp())),
        "webhook-signature": signer.sign(message_id, sent_at, body),
    }


EVENT = register(Definition("event", [(Deliver(), None)]))


def post(messages: Sequence[Message], destinations: Sequence[str], now: datetime) -> None:
    """Stores each message for each destination, in the caller's transaction."""
    plans = []
    for message in messages:
        key = derive_key(EVENT.kind, json.dumps(message.body, sort_keys=True), now.isoformat())
        plans += [
            SagaPlan(
                EVENT.kind, message.subject[:200], [StepPlan(Deliver.name, to, key, message.body)]
            )
            for to in destinations
        ]
    store.start(plans, now)
