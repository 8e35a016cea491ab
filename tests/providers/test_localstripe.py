"""Against localstripe, which others wrote. It ignores keys and caps nothing."""

import asyncio
from urllib.parse import urlencode

import pytest
from aiohttp import web

from refunds import providers
from sagas.http import Client
from sagas.states import CallFailed
from tests.providers.rig import REFERENCE, request

server = pytest.importorskip("localstripe.server", reason="`make install-dev` installs localstripe")

KEY = "sk_test_12345"
CARD = {"card[number]": "4242" * 4, "card[exp_month]": 1, "card[exp_year]": 2040, "card[cvc]": 123}


async def refund_and_void(url, http):
    async def create(path, **fields):
        headers = {
            "Authorization": f"Bearer {KEY}",
            "Content-Type": "application/x-www-form-urlencoded",
        }
        body = urlencode(fields).encode()
        reply = await http.request(
            "POST", f"{url}/v1/{path}", headers=headers, body=body, timeout=9
        )
        assert reply.status == 200, reply.body
        return reply.json()["id"]

    stripe = providers.load({"kind": "stripe", "url": url, "secret_key": KEY})
    card = await create("payment_methods", type="card", **CARD)
    payment = {"amount": 1050, "currency": "eur", "payment_method": card, "confirm": "true"}

    asked = request(payment_id=await create("payment_intents", **payment), amount=800)
    assert await stripe.list_refunds(asked, http) == []
    refund = await stripe.refund(asked, http)
    assert (refund.amount, refund.currency, refund.status) == (800, "EUR", "succeeded")
    assert refund.reference == REFERENCE
    for _ in range(104):  # Past the first page.
        await create("refunds", payment_intent=asked.payment_id, amount=1)
    listed = await stripe.list_refunds(asked, http)
    assert (len(listed), [each for each in listed if each.reference]) == (105, [refund])

    held = await create("payment_intents", capture_method="manual", **payment)
    void = request(payment_id=held, captured=False)
    assert await stripe.list_refunds(void, http) == []
    voided = await stripe.refund(void, http)
    assert (voided.amount, await stripe.list_refunds(void, http)) == (1050, [voided])

    assert await stripe.check(http)
    with pytest.raises(CallFailed, match="404"):
        await stripe.list_refunds(request(payment_id="pi_unknown"), http)


def test_refunds_lists_and_voids(monkeypatch):
    # Its own command would listen on every interface, and save to a fixed file.
    monkeypatch.setattr(type(server.store), "dump_to_disk", lambda store: None)

    async def serve():
        runner, http = web.AppRunner(server.app), Client()
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0).start()
            await refund_and_void(f"http://127.0.0.1:{runner.addresses[0][1]}", http)
        finally:
            await http.close()
            await runner.cleanup()

    asyncio.run(serve())
