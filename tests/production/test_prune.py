from datetime import timedelta

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command

from ops_portal import pruning
from refunds.models import Order
from sagas.models import Attempt, Worker
from tests.world import MINUTE, cancellation, partial_refund

PHONES = {"customer_phone": "+90 532 000 11 22", "restaurant_phone": "+90 232 000 33 44"}
PART = partial_refund("ayran", 600, "part") | {"customer_phone": PHONES["customer_phone"]}


def dump():
    return {model.__name__: list(model._default_manager.values()) for model in apps.get_models()}


@pytest.fixture
def old_orders(world, monkeypatch):
    monkeypatch.setattr(pruning, "CHUNK", 2)
    world.configure(providers={"keyed": {"recheck_after": []}})
    world.fail("courier", status=503, body={"message": "ring 0532 000 11 22"}, times=3)
    requests = [cancellation(f"o{n}", **PHONES) for n in range(3)]
    world.cancel_all(requests)
    world.post("refunds", PART)
    world.run(MINUTE)
    world.now += timedelta(days=91)
    return requests


def test_phones_and_detail_go_and_nothing_else_changes(world, old_orders, capsys):
    before = dump()
    call_command("prune")
    after = dump()
    for digits in ("000 11 22", "000 33 44", "5320001122"):
        assert digits in str(before)
        assert digits not in str(after)
    changed = {name for name in before if before[name] != after[name]}
    assert changed == {"Attempt", "Order", "Cancellation", "PartialRefund", "Worker"}
    assert [name for name in changed if len(before[name]) != len(after[name])] == ["Worker"]
    assert Attempt.objects.filter(error="HTTP 503").count() == 3
    assert [line.split()[-1] for line in capsys.readouterr().out.splitlines()] == ["3", "4", "4"]


def test_a_replay_after_pruning_pays_nothing_and_a_conflict_is_still_one(world, old_orders):
    call_command("prune")
    assert world.post("cancellations", old_orders[0]).status_code == 200
    assert world.post("refunds", PART).status_code == 200
    assert world.post("refunds", PART | {"amount": 700}).status_code == 409
    world.run(MINUTE)
    assert (world.paid("o0"), world.paid("part")) == ([45500], [600])
    assert "000 11 22" not in str(dump())


def test_what_is_open_or_recent_is_left_alone(world):
    world.fail("courier", subject="open", status=400, body={"message": "unknown courier"})
    world.cancel("open", **PHONES)
    world.post("refunds", PART)
    world.run()
    world.now += timedelta(days=91)
    world.cancel("part", **PHONES)
    world.run()
    call_command("prune")
    assert not Order.objects.filter(customer_phone="")
    assert Attempt.objects.filter(detail="unknown courier").exists()
    assert Worker.objects.count() == 1


def test_a_negative_age_is_refused(db):
    with pytest.raises(CommandError, match="--days"):
        call_command("prune", days=-1)
