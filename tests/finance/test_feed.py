from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction
from django.test import Client

from refunds.api.models import DEFAULT_SCOPES, ApiKey
from refunds.compensation import feed
from refunds.compensation.accruing import Account
from refunds.compensation.models import Accrual, Payee
from refunds.models import Cancellation


def read(world, cursor=""):
    return world.client.get("/api/v1/accruals", {"cursor": cursor}).json()


def test_pages_give_every_entry_once_and_the_cursor_waits_at_the_end(desk, world, monkeypatch):
    monkeypatch.setattr(feed, "PAGE_SIZE", 2)
    for number in range(3):
        desk.accrue(f"IZM-{number}")
    first = read(world)
    second = read(world, first["next_cursor"])
    end = read(world, second["next_cursor"])
    desk.do("adjust_accrual", desk.account(), amount=-600)
    [correction] = read(world, end["next_cursor"])["data"]

    orders = [entry["order_id"] for entry in first["data"] + second["data"]]
    assert orders == ["IZM-0", "IZM-1", "IZM-2"]
    assert (first["has_more"], second["has_more"], end["data"]) == (True, False, [])
    assert read(world) == first
    assert correction | {"id": 0, "recorded_at": ""} == {
        "id": 0,
        "order_id": "IZM-1",
        "payee": "restaurant",
        "payee_id": "r-17",
        "amount": -600,
        "currency": "TRY",
        "kind": "adjustment",
        "stage": "cooking",
        "cause": "platform",
        "base": 42000,
        "percent": None,
        "recorded_at": "",
    }


def test_an_entry_that_commits_late_with_a_lower_id_is_not_missed(desk, world):
    desk.accrue()
    entry = Accrual.objects.get()
    first_id = entry.pk

    def commit(pk, number):
        entry.pk, entry.number, entry.amount = pk, number, 1
        entry.save(force_insert=True)

    commit(first_id + 10, 2)
    page = read(world)
    commit(first_id + 5, 3)

    assert [each["id"] for each in page["data"]] == [first_id, first_id + 10]
    assert [each["id"] for each in read(world, page["next_cursor"])["data"]] == [first_id + 5]


@pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite has one writer at a time")
@pytest.mark.django_db(transaction=True)
def test_readers_that_pass_an_open_transaction_get_its_entry_later(desk, world):
    for order_id in "ab":
        desk.accrue(order_id, food_total=1000, cause="restaurant")
    slow, quick = (Account(each, Payee.RESTAURANT) for each in Cancellation.objects.all())

    def elsewhere(*jobs):
        def run(job):
            try:
                return job()
            finally:
                connection.close()

        with ThreadPoolExecutor(len(jobs)) as threads:
            return list(threads.map(run, jobs))

    with transaction.atomic():
        lower = slow.add("manual", 1, world.now)
        [higher] = elsewhere(lambda: quick.add("manual", 2, world.now))
        pages = elsewhere(*[lambda: feed.read("")] * 4)

    assert lower.pk < higher.pk
    assert [page.data for page in pages] == [[higher]] * 4
    assert [feed.read(page.next_cursor).data for page in pages] == [[lower]] * 4


def test_a_held_entry_comes_only_once_it_is_released(desk, world):
    world.fail("order", subject="held", status=422)
    desk.accrue("held")
    desk.accrue("later")
    before = read(world)
    desk.do("order_is_cancelled", world.step("hold_accruals", "held").pk)
    after = read(world, before["next_cursor"])

    assert [[entry["order_id"] for entry in page["data"]] for page in (before, after)] == [
        ["later"],
        ["held"],
    ]


@pytest.mark.parametrize("cursor", ["x", "1", "1-00000000", "9" * 40, "\0"])
def test_a_cursor_that_we_did_not_give_is_refused(desk, world, cursor):
    desk.accrue()
    read(world)
    assert read(world, cursor)["errors"][0]["code"] == "unknown_cursor"


def test_the_feed_needs_its_scope(db):
    _, key = ApiKey.objects.create_key(name="orders", scopes=DEFAULT_SCOPES)
    client = Client(headers={"Authorization": f"Bearer {key}"})
    assert client.get("/api/v1/accruals").status_code == 403
    assert Client().get("/api/v1/accruals").status_code == 401
