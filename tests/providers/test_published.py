"""Against what others wrote: the providers' specs, signature vectors and recorded replies."""

import json
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlsplit

import jsonschema
import pytest

from ops_portal.sandbox.providers import FakeAdyen, FakeIyzico, FakePayTR, FakeStripe
from ops_portal.sandbox.record import Refund
from refunds.providers import stripe
from refunds.providers.base import NotAuthentic
from tests.providers.rig import REFERENCE, Canned, adapter, outcome, published, request, result

NOW = datetime.fromtimestamp(1_700_000_000, UTC)
STRIPE, ADYEN = adapter(FakeStripe()), adapter(FakeAdyen())
IYZICO, PAYTR = adapter(FakeIyzico()), adapter(FakePayTR())
REFUND = Refund("re_1", "any", "pi_1", 1050, "TRY", REFERENCE, "failed", 0)


def validate(instance, schema, spec):
    jsonschema.validate(instance, schema | {"components": spec["components"]})


def vectors(name):
    return published("signature-vectors.json")[name]


@pytest.mark.parametrize("payment_id", ["pi_1", "ch_1"])
def test_stripes_spec(payment_id):
    spec, fixture = (
        published("stripe/refunds.openapi.json"),
        published("stripe/refund.fixture.json"),
    )
    calls = spec["paths"]["/v1/refunds"]
    http = Canned(fixture, {"data": [fixture], "has_more": True}, {"data": [], "has_more": False})
    refund = result(STRIPE.refund(request(payment_id=payment_id), http))
    assert (refund.amount, refund.currency, refund.status) == (100, "USD", "succeeded")
    assert result(STRIPE.list_refunds(request(payment_id=payment_id), http)) == [refund]

    send, _, look = http.requests
    assert send["headers"]["Stripe-Version"] == spec["info"]["version"]
    form = dict(parse_qsl(send["body"].decode()))
    form["metadata"] = {stripe.REFERENCE: form.pop(f"metadata[{stripe.REFERENCE}]")}
    form["amount"] = int(form["amount"])
    content = calls["post"]["requestBody"]["content"][send["headers"]["Content-Type"]]
    validate(form, content["schema"], spec)
    query = dict(parse_qsl(urlsplit(look["url"]).query))
    assert "starting_after" in query
    assert set(query) <= {each["name"] for each in calls["get"]["parameters"]}
    validate(FakeStripe().show(REFUND), {"$ref": "#/components/schemas/refund"}, spec)


def test_stripes_signature_and_event():
    [vector] = vectors("stripe_webhook")
    provider = adapter(FakeStripe(), webhook_secret=vector["secret"])
    headers, body = {"Stripe-Signature": vector["header"]}, vector["body"].encode()
    assert provider.read_webhook(headers, body, NOW) == []
    with pytest.raises(NotAuthentic):
        provider.read_webhook(headers, body + b" ", NOW)

    refund = published("stripe/refund.fixture.json")
    envelope = published("stripe/event-envelope.fixture.json") | {"data": {"object": refund}}
    headers, body = FakeStripe().sign(json.dumps(envelope), NOW.timestamp())
    [event] = STRIPE.read_webhook(headers, body.encode(), NOW)
    assert (event.payment_ids, event.refund.id) == ([refund["charge"]], refund["id"])


@pytest.mark.parametrize(("captured", "call"), [(True, "refund"), (False, "reversal")])
def test_adyens_spec(captured, call):
    spec = published("adyen/checkout-v72-refunds.openapi.json")
    example = spec["components"]["examples"][
        f"post-payments-paymentPspReference-{call}s-{call}-201"
    ]
    reply = example["value"]
    payment, http = reply["paymentPspReference"], Canned(reply, status=201)
    asked = request(
        payment_id=payment, captured=captured, amount=2500, charged=2500, currency="EUR"
    )
    refund = result(ADYEN.refund(asked, http))
    assert (refund.id, refund.amount, refund.status) == (reply["pspReference"], 2500, "pending")
    [sent] = http.requests
    path = urlsplit(sent["url"]).path.replace(payment, "{paymentPspReference}")
    content = spec["paths"][path]["post"]["requestBody"]["content"]
    validate(json.loads(sent["body"]), content[sent["headers"]["Content-Type"]]["schema"], spec)


def test_adyens_signatures():
    for vector in vectors("adyen_webhook"):
        provider = adapter(FakeAdyen(), webhook_secret=vector["key_hex"])
        body = json.dumps({"notificationItems": [{"NotificationRequestItem": vector["item"]}]})
        assert provider.read_webhook({}, body.encode(), NOW) == []
        with pytest.raises(NotAuthentic):
            provider.read_webhook({}, body.replace('"true"', '"false"').encode(), NOW)


def test_adyens_example_events():
    statuses = {}
    for name, example in published("adyen/webhook-examples.json").items():
        [wrapper] = example["notificationItems"]
        body = FakeAdyen().sign(wrapper["NotificationRequestItem"]).body
        [event] = ADYEN.read_webhook({}, body.encode(), NOW)
        assert (event.payment_ids, event.refund.amount) == (["9913140798220028"], 1000)
        statuses[name] = event.refund.status
    assert statuses == {
        "CANCEL_OR_REFUND": "succeeded",
        "POSTPONED_REFUND": "pending",
        "REFUND": "failed",
        "REFUNDED_REVERSED": "failed",
        "REFUND_FAILED": "failed",
    }
    schema = {"$ref": "#/components/schemas/RefundNotificationRequest"}
    ours = json.loads(FakeAdyen().webhook(REFUND, 0).body)
    validate(ours, schema, published("adyen/refund-webhooks.openapi.json"))


def test_iyzicos_signatures():
    for vector in vectors("iyzico_request"):
        provider = adapter(FakeIyzico(), api_key=vector["api_key"], secret_key=vector["secret"])
        signed = provider.authorization(vector["random"], vector["path"], vector["body"].encode())
        assert signed == vector["authorization"]


def test_iyzicos_recorded_replies():
    def reply(name):
        return Canned(published(f"iyzico/{name}.json"))

    paid = result(IYZICO.refund(request(payment_id="35790641"), reply("refund-v2-success")))
    assert (paid.amount, paid.status) == (100, "succeeded")
    void = request(payment_id="35790626", captured=False)
    assert result(IYZICO.refund(void, reply("cancel-success"))).amount == 1001
    [cancel] = result(IYZICO.list_refunds(void, reply("report-details-cancelled-payment")))
    assert (cancel.amount, cancel.reference, cancel.status) == (1001, "20260611C995", "succeeded")
    missing = outcome(IYZICO.list_refunds(void, reply("report-details-unknown-payment")))
    assert missing.error == "payment not found"
    errors = published("iyzico/errors.json").values()
    verdicts = [outcome(IYZICO.refund(request(), Canned(each))).verdict for each in errors]
    assert verdicts == ["unknown", "not_done"]


def test_paytrs_tokens_and_recorded_replies():
    [vector], replies = vectors("paytr"), published("paytr/replies.json")
    keys = {name: vector[name] for name in ("merchant_id", "merchant_key", "merchant_salt")}
    provider = adapter(FakePayTR(), **keys)
    asked = request(payment_id=vector["merchant_oid"], amount=1197)
    http = Canned(replies["refund_009"], replies["status_no_refunds"], replies["status_004"])
    assert outcome(provider.refund(asked, http)).verdict == "refused"
    assert result(provider.list_refunds(asked, http)) == []
    assert outcome(provider.list_refunds(asked, http)).error == "payment not found"
    tokens = [dict(parse_qsl(each["body"].decode()))["paytr_token"] for each in http.requests]
    assert tokens[:2] == [vector["refund_token"], vector["status_token"]]

    success = Canned(replies["refund_success"])
    assert result(PAYTR.refund(request(payment_id="2026062350B3"), success)).amount == 600
    listed = replies["status_no_refunds"] | {"returns": [replies["documented_returns_entry"]]}
    [refund] = result(PAYTR.list_refunds(asked, Canned(listed)))
    assert (refund.amount, refund.reference, refund.status) == (100, "1" * 15, "succeeded")
