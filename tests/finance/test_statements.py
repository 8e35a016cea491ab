from datetime import UTC, date, datetime

import pytest

from refunds.compensation import closing
from refunds.compensation.models import Period
from sagas import clock
from sagas.store import NotAllowed
from tests.world import DAY, HOUR


def figures(period):
    columns = ("payee_id", "currency", "brought_forward", "accrued", "total")
    return sorted(period.statements.values_list(*columns))


def test_there_is_a_statement_for_each_payee_and_currency(desk, world, monkeypatch):
    monkeypatch.setattr(closing, "CHUNK", 2)
    world.fail("courier", status=422)
    desk.accrue("a", courier_id="r-17")
    desk.accrue("b")
    desk.accrue("c", currency="EUR")
    desk.accrue("d", restaurant_id="r-18")

    assert figures(desk.close()) == [
        ("r-17", "EUR", 0, 33600, 33600),
        ("r-17", "TRY", 0, 3500, 3500),
        ("r-17", "TRY", 0, 67200, 67200),
        ("r-18", "TRY", 0, 33600, 33600),
    ]


@pytest.mark.parametrize(("zone", "midnight"), [("Europe/Istanbul", 21), ("Asia/Tokyo", 15)])
def test_the_cut_is_midnight_in_the_configured_zone(desk, world, settings, zone, midnight):
    settings.TIME_ZONE = zone
    world.now = datetime(2027, 2, 6, midnight - 1, 59, 57, tzinfo=UTC)
    desk.accrue("before", food_total=1000)
    desk.accrue("after", food_total=2000)
    world.run(HOUR)

    assert figures(desk.close(date(2027, 2, 6))) == [("r-17", "TRY", 0, 800, 800)]


def test_a_correction_falls_in_the_next_period_and_a_negative_balance_carries(desk, world):
    desk.accrue()
    periods = [desk.close()]
    desk.do("reverse_accrual", desk.account())
    for order_id, food_total in [("none", 0), ("none either", 0), ("b", 10000), ("c", 50000)]:
        world.run(DAY)
        desk.accrue(order_id, food_total=food_total)
        periods.append(desk.close())

    assert [[row[2:] for row in figures(period)] for period in periods] == [
        [(0, 33600, 33600)],
        [(0, -33600, -33600)],
        [],
        [(-33600, 8000, -25600)],
        [(-25600, 40000, 14400)],
    ]


def test_entries_stay_out_until_the_order_is_known_to_be_cancelled(desk, world):
    outage = world.fail("order", subject="slow")
    world.fail("order", subject="refused", status=422)
    world.fail("order", subject="stands", status=422)
    for order_id, food_total in [("slow", 100), ("refused", 1000), ("stands", 10000)]:
        desk.accrue(order_id, food_total=food_total)
    assert figures(desk.close()) == []

    outage.times = 0
    desk.do("order_is_cancelled", world.step("hold_accruals", "refused").pk)
    desk.do("order_stands", world.step("hold_accruals", "stands").pk)
    world.run(DAY)

    assert figures(desk.close()) == [("r-17", "TRY", 0, 880, 880)]


def test_a_cancellation_withdrawn_between_the_cut_and_the_closing_is_never_paid(desk, world):
    desk.accrue(payments=[])
    world.run(DAY)
    desk.withdraw()

    assert figures(desk.close(date(2027, 2, 6))) == []
    assert figures(desk.close()) == [("r-17", "TRY", 0, 0, 0)]


def test_an_interrupted_closing_is_finished_and_then_takes_nothing_more(desk, world):
    outage = world.fail("order", subject="late")
    desk.accrue("late")
    desk.accrue()
    period = closing.begin(date(2027, 2, 6), clock.now())
    outage.times = 0
    closing._gather(period)
    world.run(DAY)
    with pytest.raises(NotAllowed, match="Finish closing"):
        desk.close()

    closing.finish(period)
    closing.finish(period)

    assert figures(period) == figures(desk.close()) == [("r-17", "TRY", 0, 33600, 33600)]


@pytest.mark.parametrize(("day", "why"), [(5, "closed through"), (6, "closed"), (7, "not begun")])
def test_only_a_later_day_that_has_begun_can_be_closed(desk, day, why):
    desk.close()
    with pytest.raises(NotAllowed, match=why):
        desk.close(date(2027, 2, day))
    assert Period.objects.count() == 1
