import base64
import json
from collections import Counter

import pytest
from django.db import OperationalError
from standardwebhooks import Webhook

from ops_portal.sandbox.wire import Response
from refunds.events import payloads, sweep
from refunds.events.models import AnnouncedSaga, Sweep
from refunds.models import Refund
from sagas.models import Saga, Step
from sagas.runner import Runner
from tests.world import DAY, HOUR, MINUTE, SimulatedCalls, cancellation

SECRET = "whsec_" + base64.b64encode(b"the receiver's own signing key").decode()
WEBHOOK = {"url": "http://sandbox.invalid/crm/hooks/", "secret": SECRET}
SLACK = {"kind": "slack", "url": "http://sandbox.invalid/chat/T0/B0/very-secret"}


class Receiver:
    """A sandbox endpoint that keeps what it accepts."""

    def __init__(self):
        self.requests = []

    def describe(self, request):
        return "post", ""

    def handle(self, request, effect, record, now):
        self.requests.append(request)
        return Response(body=b"ok")

    @property
    def events(self):
        return [Webhook(SECRET).verify(each.body, dict(each.headers)) for each in self.requests]

    @property
    def types(self):
        return Counter(event["type"] for event in self.events)

    @property
    def texts(self):
        return [json.loads(each.body)["text"] for each in self.requests]


def listen(world, name, destination):
    world.sandbox.endpoints[name] = Receiver()
    world.configure(events={name: destination})
    return world.sandbox.endpoints[name]


@pytest.fixture
def crm(world):
    return listen(world, "crm", WEBHOOK)


@pytest.fixture
def chat(world):
    world.configure(retry={"escalate_after": 2 * MINUTE})
    return listen(world, "chat", SLACK)


def test_a_refund_and_its_saga_are_announced_signed_and_beget_nothing(world, crm):
    world.cancel(customer_phone="+90 532 000 11 22")
    world.run(HOUR)
    paid, completed = sorted(crm.events, key=lambda event: event["type"])
    assert paid["type"] == "refund.paid"
    assert paid["data"] == {
        "order_id": "IZM-1",
        "customer_id": "c-881",
        "reference": Refund.objects.get().reference,
        "provider": "keyed",
        "payment_id": "pay-IZM-1",
        "amount": 45500,
        "currency": "TRY",
        "promised_at": "2027-02-06T09:40:00Z",
    }
    assert (completed["type"], completed["data"]["subject"]) == ("saga.completed", "IZM-1")
    assert {each.path for each in crm.requests} == {"hooks/"}
    assert len({each.headers["webhook-id"] for each in crm.requests}) == 2
    assert not Saga.objects.open()


def test_a_refused_refund_is_announced_as_failed_and_then_stuck_once(world, crm):
    world.fail("keyed", call="send", status=402)
    world.cancel()
    other_worker = Runner(SimulatedCalls(world))
    for _ in range(5):
        world.run(10)
        other_worker.tick()
    assert crm.types == {"refund.failed": 1, "saga.stuck": 1}


def test_a_saga_that_reopens_is_news_again(world, crm):
    world.configure(retry={"escalate_after": 10})
    world.fail("courier", status=503, times=1)
    world.cancel()
    world.run(MINUTE)
    assert crm.types == {"refund.paid": 1, "saga.stuck": 1, "saga.completed": 1}
    assert not AnnouncedSaga.objects.exists()
    [[bounced]] = world.record.refunds.values()
    bounced.status = "failed"
    world.run(DAY + MINUTE)
    world.run(10)
    assert (crm.types["refund.failed"], crm.types["saga.stuck"]) == (1, 2)


def test_a_large_backlog_is_announced_over_several_sweeps(world, crm, monkeypatch):
    monkeypatch.setattr(sweep, "MAX_ANNOUNCED", 2)
    world.cancel_all([cancellation(f"o{n}", provider="unheard-of") for n in range(5)])
    for _ in range(5):
        world.run(6)
    assert sorted(event["data"]["subject"] for event in crm.events) == [f"o{n}" for n in range(5)]


def test_a_destination_gets_only_its_types(world):
    crm = listen(world, "crm", WEBHOOK | {"types": "refund.paid, refund.failed"})
    world.cancel()
    world.run()
    assert crm.types == {"refund.paid": 1}


@pytest.mark.parametrize("status", [302, 401, 422, 500])
def test_whatever_is_not_a_success_is_repeated_under_the_same_id(world, status):
    crm = listen(world, "crm", WEBHOOK | {"types": ["refund.paid"]})
    world.fail("crm", status=status, effect="done", times=2)
    world.cancel()
    world.run(5 * MINUTE)
    assert len(crm.events) == 3
    assert len({(each.headers["webhook-id"], each.body) for each in crm.requests}) == 1


def test_a_dead_destination_holds_up_nothing_begets_nothing_and_catches_up(world, crm, chat):
    outage = world.fail("crm", delay=60)
    world.cancel_all([cancellation(f"o{n}") for n in range(10)])
    world.run(2)
    assert [world.paid(f"o{n}") for n in range(10)] == [[45500]] * 10
    assert world.status("o0")["state"] == "completed"
    world.run(10 * MINUTE)
    assert Saga.objects.stuck(world.now).count() == Saga.objects.filter(kind="event").count() == 20
    outage.times = 0
    world.run(20 * MINUTE)
    assert (crm.types, chat.texts) == ({"refund.paid": 10, "saga.completed": 10}, [])


def test_disabling_a_destination_drops_what_waits_for_it(world, crm):
    world.fail("crm", status=503, times=2)
    world.cancel()
    world.run()
    world.configure(events={"crm": {"enabled": False}})
    world.cancel("IZM-2")
    world.run(MINUTE)
    assert (crm.events, list(Saga.objects.open())) == ([], [])


def test_a_bug_in_writing_an_event_spoils_no_refund(world, crm, monkeypatch, caplog):
    def breaks_the_transaction(*args):
        Sweep.objects.create(due_at=None)

    monkeypatch.setattr(payloads, "about_refunds", breaks_the_transaction)
    world.cancel()
    world.run()
    assert (world.paid(), world.status()["state"]) == ([45500], "completed")
    assert "refund.paid are lost" in caplog.text


def test_an_event_commits_with_its_cause_or_not_at_all(world, crm, monkeypatch):
    def database_fails_once(*args):
        monkeypatch.setattr(payloads, "about_sagas", about_sagas)
        assert Step.objects.filter(kind="event").count() == 1
        raise OperationalError

    about_sagas = payloads.about_sagas
    monkeypatch.setattr(payloads, "about_sagas", database_fails_once)
    world.cancel()
    world.run()
    assert crm.types == {"refund.paid": 1, "saga.completed": 1}


def test_with_no_destination_nothing_is_written(world):
    world.cancel(provider="unheard-of")
    world.cancel("IZM-2")
    world.run(MINUTE)
    assert (Saga.objects.count(), Sweep.objects.count()) == (2, 0)


@pytest.mark.parametrize("orders", [1, 15])
def test_an_outage_is_one_message_and_its_end_another(world, chat, orders):
    outage = world.fail("courier", status=503)
    world.cancel_all([cancellation(f"o{n}") for n in range(orders)])
    world.run(10 * MINUTE)
    [started] = chat.texts
    assert "Calls are failing or late (courier)" in started
    outage.times = 0
    world.run(20 * MINUTE)
    world.run(10)
    assert [text.split()[0] for text in chat.texts] == ["Started", "Cleared"]


def test_each_cause_has_its_own_message_with_its_count(world, chat):
    world.fail("keyed", call="send", status=402)
    world.cancel_all([cancellation(f"o{n}") for n in range(3)])
    world.cancel_all([cancellation(f"p{n}", provider=f"<!channel>{n}") for n in range(2)])
    world.run(4)
    world.run(30)
    assert sorted(text.split(": ", 1)[1] for text in chat.texts) == [
        "The service is not configured. Stuck so far: 2.",
        "The service refused (keyed). Stuck so far: 3.",
    ]


def test_a_name_cannot_mention_the_channel(world, chat):
    world.configure(services={"<!channel>": world.tables["services"]["restaurant"]})
    world.fail("restaurant", status=400)
    world.cancel(restaurant_service="<!channel>")
    world.run(4)
    world.run(30)
    assert "(&lt;!channel&gt;)" in chat.texts[0]


def test_a_channels_address_is_kept_out_of_stored_errors(world, chat):
    world.fail("chat", status=404, body={"message": f"no such hook: {SLACK['url']}"})
    world.cancel(provider="unheard-of")
    world.run(10)
    world.run(1)
    assert Step.objects.get(kind="event").history.get().detail == "no such hook: [secret]"
