import json
from urllib.parse import parse_qs

import pytest

from ops_portal.sandbox.providers import FakeAdyen, FakeIyzico, FakePayTR, FakeStripe
from refunds.models import OutsideRefund
from tests.providers.rig import Canned, Rig, adapter, outcome, request

ON_THE_WIRE = {
    "stripe": lambda body: int(parse_qs(body.decode())["amount"][0]),
    "adyen": lambda body: json.loads(body)["amount"]["value"],
    "iyzico": lambda body: json.loads(body)["price"],
    "paytr": lambda body: parse_qs(body.decode())["return_amount"][0],
}


@pytest.mark.parametrize(
    ("name", "currency", "ours", "theirs"),
    [
        ("stripe", "JPY", 5800, 5800),
        ("stripe", "KWD", 1234, 1234),
        ("stripe", "HUF", 1999, 1999),
        ("stripe", "ISK", 500, 50000),
        ("stripe", "MGA", 50000, 500),
        ("adyen", "JPY", 5800, 5800),
        ("adyen", "KWD", 1234, 1234),
        ("adyen", "CLP", 500, 50000),
        ("adyen", "ISK", 500, 50000),
        ("adyen", "CVE", 50000, 500),
        ("adyen", "IDR", 50000, 500),
        ("iyzico", "TRY", 1999, "19.99"),
        ("iyzico", "EUR", 100000, "1000.00"),
        ("paytr", "TRY", 1999, "19.99"),
        ("paytr", "USD", 5, "0.05"),
    ],
)
def test_each_providers_units_both_ways(world, name, currency, ours, theirs):
    rig, http = Rig(world, name), Canned({})
    outcome(rig.adapter.refund(request(amount=ours, currency=currency), http))
    assert ON_THE_WIRE[name](http.requests[0]["body"]) == theirs

    # With the reply lost, the amount must be recognised in a webhook or a list.
    rig.charge(ours, currency)
    rig.fail(effect="done", hang_up=True)
    rig.refund(ours, charged=ours, currency=currency)
    rig.run(40)
    assert (world.paid(), rig.standing) == ([ours], ("done", ""))
    assert not OutsideRefund.objects.exists()


@pytest.mark.parametrize(
    ("fake", "asked"),
    [
        (FakeStripe, {"currency": "MGA"}),
        (FakeStripe, {"currency": "UGX"}),
        (FakeAdyen, {"currency": "IDR"}),
        (FakeStripe, {"captured": False, "payment_id": "ch_1"}),
        *[
            (fake, {"captured": False, "charged": 2000})
            for fake in (FakeStripe, FakeAdyen, FakeIyzico, FakePayTR)
        ],
    ],
)
def test_what_cannot_be_sent_exactly_is_refused_without_a_call(fake, asked):
    assert outcome(adapter(fake()).refund(request(**asked), Canned())).verdict == "refused"
