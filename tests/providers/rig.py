"""One provider in the simulated world, with the controls that its tests need."""

import json
from pathlib import Path
from uuid import uuid4

import pytest
from django.test import Client

from ops_portal.sandbox.providers.base import Charge
from refunds import providers
from refunds.acts import workflow
from refunds.acts.base import registry
from refunds.providers.base import RefundRequest
from sagas.http import Reply
from sagas.states import CallFailed
from tests.world import partial_refund

PAYMENT = "pay-IZM-1"
REFERENCE = "0123456789abcdef" * 2
DATA = Path(__file__).resolve().parents[3] / "shared" / "provider-data"


class Rig:
    def __init__(self, world, name):
        self.world, self.name, self.fake = world, name, world.sandbox.endpoints[name]
        self.client = Client(enforce_csrf_checks=True)

    @property
    def adapter(self):
        return self.world.settings.REFUNDS.providers[self.name]

    @property
    def step(self):
        return self.world.step("payment")

    @property
    def standing(self):
        return self.step.state, self.step.attention

    @property
    def refunds(self):
        """As the provider holds them. Set one's `status` to change its fate."""
        return self.world.record.refunds[PAYMENT]

    @property
    def sends(self):
        return self.world.record.calls[self.name, "send"]

    def configure(self, **settings):
        self.world.configure(providers={self.name: settings})

    def fail(self, call="send", **how):
        return self.world.fail(self.name, call=call, **how)

    def charge(self, amount=45500, currency="TRY"):
        """Tells the provider what was paid, so that it caps refunds."""
        self.fake.charges[PAYMENT] = Charge(amount, currency)

    def cancel(self, amount=45500, wallet_consent=False, **payment):
        payment = {"provider": self.name, "payment_id": PAYMENT, "amount": amount} | payment
        self.world.cancel(payments=[payment], wallet_consent=wallet_consent)

    def refund(self, amount, request_id="r1", charged=45500, **fields):
        request = partial_refund(request_id, amount, provider=self.name, charged=charged)
        response = self.world.post("refunds", request | fields)
        assert response.status_code == 202, response.content

    def refund_by_hand(self, amount, **fields):
        """As from the provider's dashboard."""
        defaults = {"payment_id": PAYMENT, "reference": None, "status": "succeeded"}
        return self.world.record.add_refund(
            provider=self.name,
            amount=amount,
            currency="TRY",
            created_at=self.world.now.timestamp(),
            **defaults | fields,
        )

    def webhooks(self):
        if not hasattr(self.fake, "collect_webhooks"):
            return []
        now = self.world.sandbox.land_delayed_calls()
        return self.fake.collect_webhooks(self.name, self.world.record, now)

    def webhook(self, refund):
        """A newly signed event about the refund as it is given."""
        return self.fake.webhook(refund, self.world.now.timestamp())

    def post(self, delivery):
        return self.client.post(
            f"/webhooks/{self.name}", delivery.body, "application/json", headers=delivery.headers
        )

    def deliver(self, *deliveries):
        for delivery in deliveries or self.webhooks():
            assert self.post(delivery).status_code == 200

    def run(self, seconds=5):
        """Works for that long, and then lets the provider's webhooks in."""
        self.world.run(seconds)
        self.deliver()
        self.world.run(2)

    def act(self, staff, name, **params):
        """An operation on the refund's step, approved if need be."""
        operation, step = registry[name], self.step
        act = workflow.submit(
            operation,
            str(step.pk),
            user=staff("Ops"),
            reason="seen at the provider",
            params=params,
            seen=operation.facts(step),
            token=uuid4(),
        )
        if act.state == "waiting":
            act = workflow.decide(act.pk, user=staff("Approver"), approve=True)
        assert act.state == "done"


class Canned:
    """`Http` that gives these replies in turn, and keeps the requests."""

    def __init__(self, *bodies, status=200, headers=None):
        self.replies = [Reply(status, headers or {}, json.dumps(b).encode()) for b in bodies]
        self.requests = []

    async def request(self, method, url, *, headers, body, timeout):
        self.requests.append({"method": method, "url": url, "headers": headers, "body": body})
        return self.replies.pop(0)


def adapter(fake, **settings):
    return providers.load(fake.settings("http://provider.invalid") | settings)


def request(**changes):
    fields = {"payment_id": PAYMENT, "amount": 1050, "currency": "TRY", "charged": 1050}
    return RefundRequest(REFERENCE, REFERENCE, "IZM-1", **fields | {"captured": True} | changes)


def result(call):
    """Of an adapter's call over `Canned`, which never waits."""
    with pytest.raises(StopIteration) as finished:
        call.send(None)
    return finished.value.value


def outcome(call):
    """Of an adapter's call over `Canned` that must fail."""
    with pytest.raises(CallFailed) as failed:
        call.send(None)
    return failed.value.outcome


def published(name):
    """A provider's spec, recorded reply or test vector. They are not ours to distribute."""
    if not (DATA / name).exists():
        pytest.skip(f"the providers' data file {name} is not in {DATA}")
    return json.loads((DATA / name).read_text())
