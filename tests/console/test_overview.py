import re
from datetime import timedelta
from pathlib import Path

import pytest
from django.db import connection

from refunds.console import overview, queue
from sagas import store
from sagas.definitions import LOCAL, Definition, SagaPlan, StepPlan, registry
from sagas.figures import stuck_steps
from sagas.models import Saga, Worker
from sagas.states import Reason
from tests.refunds.desk import Desk
from tests.refunds.test_paying_once import refund_in_dashboard
from tests.world import DAY, HOUR, MINUTE, partial_refund

HOME = "/admin/"


@pytest.fixture
def evening(world, monkeypatch):
    """One order done, two stuck since yesterday, one young; and an event that is no order."""
    world.cancel("done")
    world.run()
    store.pause("keyed", world.now)
    world.cancel("old-try")
    world.cancel("old-jpy", amount=5800, currency="JPY")
    monkeypatch.setitem(registry, "event", Definition("event", []))
    parked = StepPlan("deliver", LOCAL, "k" * 32, {}, attention=Reason.SETUP)
    store.start([SagaPlan("event", "evt-1", [parked])], world.now)
    world.run()
    world.now += timedelta(seconds=DAY + HOUR)
    world.post("refunds", partial_refund("a", 1000, "young"))
    world.post("refunds", partial_refund("b", 500, "young"))
    return world


def subjects(page):
    return {str(getattr(row, "payment", row)) for row in page.context["cl"].result_list}


def test_the_home_page_counts_orders_and_money_by_currency(evening, ops):
    figures = ops.open(HOME).context
    assert (figures["open"], figures["stuck"], figures["past_due"]) == (3, 2, 2)
    assert figures["owed"] == [("JPY", 5800), ("TRY", 47000)]
    assert [(bar["value"], bar["word"]) for bar in figures["ages"]] == [
        (2, ""),
        *[(0, "")] * 4,
        (2, "Stuck"),
    ]


@pytest.mark.parametrize(
    ("figure", "rows"),
    [
        ("Open orders", {"old-try", "old-jpy", "young"}),
        ("Stuck orders", {"old-try", "old-jpy"}),
        ("Over 1 d", {"old-try", "old-jpy"}),
        ("Under 5 min", {"young"}),
        ("Promises past due", {"pay-old-try", "pay-old-jpy"}),
        ("¥5,800", {"pay-old-jpy"}),
        ("The latest refund", {"pay-done"}),
    ],
)
def test_each_figure_links_to_its_rows(evening, ops, figure, rows):
    assert subjects(ops.follow(ops.open(HOME), figure)) == rows


def test_a_saga_of_any_kind_has_a_page_and_a_place_in_the_queue(evening, ops):
    assert "evt-1" in ops.open("/admin/queue/").text
    assert "Needs a person: Our request or set-up is wrong" in ops.saga("evt-1").text


def test_refund_time_runs_from_the_promise(world):
    store.pause("keyed", world.now)
    for number in range(4):
        world.cancel(f"o{number}")
        world.now += timedelta(minutes=10)
    store.unpause("keyed", world.now)
    world.run()
    count, *times = overview.refund_time()
    assert (count, [time // timedelta(minutes=1) for time in times]) == (4, [25, 20, 40])


def test_dead_workers_and_an_open_circuit_are_said_in_words(world, ops):
    world.configure(circuit={"failures": 2})
    world.fail("keyed", status=429)
    world.cancel()
    world.run(2 * MINUTE)
    Worker.objects.all().delete()
    Worker.objects.create(name="one", seen_at=world.now)
    text = ops.open(HOME).text
    assert "1 worker alive" in text
    assert "keyed Failing" in text
    world.now += timedelta(minutes=1)
    assert "No worker is alive." in ops.open(HOME).text


def test_another_app_can_add_a_group(world, ops, monkeypatch):
    group = queue.ExtraGroup("Unmatched rows", 7, "/admin/elsewhere/")
    monkeypatch.setattr(queue, "extra_groups", [lambda request: group, lambda request: None])
    assert "Unmatched rows 7" in ops.open(HOME).text
    assert "Unmatched rows 7" in ops.open("/admin/queue/").text


def test_the_runbooks_query_agrees_with_the_home_page(evening):
    runbook = (Path(__file__).parents[2] / "docs" / "runbook.md").read_text()
    [query] = re.findall(r"```sql\n(.*?)```", runbook, re.DOTALL)
    evening.configure(providers={"card": {"kind": "manual"}})
    evening.cancel("by-hand", "card")
    evening.run()
    # The database's own clock is the real one, so the test's stands in for it.
    now = f"'{evening.now:%Y-%m-%d %H:%M:%S}'"
    if connection.vendor == "sqlite":
        query = query.replace("now() - interval '30 minutes'", f"datetime({now}, '-30 minutes')")
    query = query.replace("now()", now if connection.vendor == "sqlite" else f"timestamp {now}")
    with connection.cursor() as cursor:
        cursor.execute(query)
        counted = cursor.fetchone()
    open_orders = overview.open_orders()
    shown = map(overview.count_orders, (open_orders, open_orders.stuck(evening.now)))
    assert counted == tuple(shown) == (4, 3)
    assert Saga.objects.open().count() == 6


def test_only_the_part_that_failed_is_owed_again(world, staff):
    outside = refund_in_dashboard(world, 5500, "keyed")
    world.cancel()
    world.run()
    Desk(world, staff).together("send_remainder", amount=40000)
    assert overview.owed() == [("TRY", 40000)]
    world.run()
    outside.status = "failed"
    world.run(2 * DAY)
    assert overview.owed() == [("TRY", 5500)]
    assert [group.amounts for group in queue.groups(stuck_steps(world.now))] == [[]]
