from datetime import timedelta

import pytest

from refunds.acts.models import Act
from refunds.console.models import Note
from refunds.console.queue import groups
from sagas.figures import stuck_steps
from sagas.models import Saga
from tests.world import HOUR, MINUTE, cancellation

QUEUE = "/admin/queue/"


@pytest.fixture
def storm(world):
    """Twelve refunds have spent their attempts, and one kitchen has not been told."""
    world.configure(retry={"max_attempts": 1}, circuit={"failures": 1000})
    world.fail("keyed", call="send", status=429)
    world.fail("restaurant", subject="o3", status=503)
    kitchen = {"restaurant_name": "Urla Pide", "restaurant_phone": "+90 232 000 0016"}
    world.cancel_all([cancellation(f"o{n}", amount=1000, **kitchen) for n in range(12)])
    world.run()
    return world


def test_causes_are_grouped_and_kitchens_come_first_with_their_phone(storm, ops):
    found = groups(stuck_steps(storm.now))
    assert [(g.service, g.cause, g.count, g.amounts) for g in found] == [
        ("restaurant", "HTTP 503", 1, [("TRY", 42000)]),
        ("keyed", "HTTP 429", 12, [("TRY", 12000)]),
    ]
    page = ops.open(QUEUE)
    assert page.text.index("Urla Pide") < page.text.index("HTTP 429")
    assert page.link("+90 232") == "tel:+902320000016"


def test_steps_behind_an_open_circuit_share_its_cause(world):
    world.configure(circuit={"failures": 2}, providers={"keyed": {"max_in_flight": 1}})
    world.fail("keyed", status=503)
    world.cancel_all([cancellation(f"o{n}") for n in range(20)])
    world.run()
    assert groups(stuck_steps(world.now)) == []
    world.now += timedelta(seconds=HOUR)
    [group] = groups(stuck_steps(world.now))
    assert (group.cause, group.count, group.errors) == ("HTTP 503", 20, ["HTTP 503", ""])
    assert group.among(stuck_steps(world.now)).count() == 20


def test_a_kitchen_is_stuck_after_two_minutes_of_retries(world):
    world.fail("restaurant", status=503)
    world.cancel()
    world.run(MINUTE)
    assert not stuck_steps(world.now)
    world.run(MINUTE + 1)
    assert [step.name for step in stuck_steps(world.now)] == ["restaurant"]


def test_a_whole_cause_is_previewed_retried_and_followed(storm, ops):
    preview = ops.follow(ops.follow(ops.open("/admin/"), "HTTP 429"), "Retry all")
    assert "Steps 12" in preview.text
    storm.cancel("later")
    storm.run()
    storm.sandbox.faults[:] = []
    storm.fail("keyed", subject="pay-o5", call="send", status=429)

    progress = ops.send(preview)
    assert "0 of 12 finished Waiting their turn 12" in progress.text
    assert storm.paid("o0") == []
    storm.run()
    assert (
        "Waiting their turn 0 Still trying 0 Finished 11 Need a person 1"
        in ops.open(progress.url).text
    )
    assert [storm.paid(order) for order in ("o0", "o11", "o5", "later")] == [[1000], [1000], [], []]
    assert "Retry all By ops." in ops.saga("o0").text

    ops.send(preview)
    assert Act.objects.count() == 1


def test_a_filter_is_retried_only_for_its_own_service(storm, ops):
    storm.sandbox.faults[:] = []
    ops.send(ops.follow(ops.open("/admin/sagas/saga/?service=restaurant"), "Retry all"))
    storm.run()
    assert "restaurant/stop" in storm.record.done("o3")
    assert storm.paid("o3") == []


@pytest.mark.parametrize("query", ["status=stuk", "since=yesterday", "colour=red"])
def test_a_filter_that_makes_no_sense_selects_nothing(storm, ops, query):
    assert ops.open(f"/admin/do/withdraw/?{query}").status == 404


def test_rows_are_taken_handed_over_and_snoozed(storm, ops, person):
    colleague = person("Ops", name="colleague")
    first, second, third = Saga.objects.order_by("pk").values_list("pk", flat=True)[:3]

    def share_out(**fields):
        return ops.send(ops.follow(ops.open(QUEUE), "See all"), **fields)

    def refunds_in(tab, who=ops):
        causes = who.open(f"{QUEUE}?tab={tab}").context["causes"]
        return sum(cause["group"].count for cause in causes)

    share_out(kind="take", saga=[first, second])
    share_out(kind="hand_over", saga=[second], recipient=colleague.user.pk)
    share_out(kind="snooze", saga=[third], minutes=15)
    assert [refunds_in(tab) for tab in ("", "mine", "free", "snoozed", "all")] == [11, 1, 9, 1, 12]
    assert refunds_in("mine", colleague) == 1
    assert "Handed over By ops, to colleague." in ops.saga("o1").text
    storm.now += timedelta(minutes=16)
    assert refunds_in("") == 12

    assert "Tick at least one row" in share_out(kind="take").text
    assert "Choose a colleague first" in share_out(kind="hand_over", saga=[first]).text


def test_a_note_sent_twice_is_written_once(storm, ops):
    page = ops.saga("o0")
    for _ in range(2):
        ops.send(page, kind="note", text="Provider's ticket 77")
    assert [note.text for note in Note.objects.all()] == ["Provider's ticket 77"]


def test_pages_make_as_many_queries_for_many_orders_as_for_few(
    storm, ops, django_assert_num_queries, django_assert_max_num_queries
):
    pages = ["/admin/", QUEUE, "/admin/sagas/saga/", "/admin/refunds/refund/"]
    with django_assert_max_num_queries(500) as few:
        list(map(ops.open, pages))
    count = len(few)
    storm.cancel_all([cancellation(f"more{n}") for n in range(20)])
    storm.run()
    with django_assert_num_queries(count):
        list(map(ops.open, pages))
