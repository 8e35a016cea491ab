import pytest
from django.db import IntegrityError, connection, transaction

from refunds.acts.models import Act
from refunds.compensation.models import Accrual, Rule
from sagas.store import NotAllowed
from tests.world import DAY


def amounts(order_id="IZM-1"):
    entries = Accrual.objects.filter(cancellation__order__order_id=order_id)
    return list(entries.order_by("pk").values_list("amount", flat=True))


def rule(percent, **fields):
    return {
        "payee": "restaurant",
        "payee_id": "",
        "stages": ["cooking"],
        "causes": ["platform"],
        "percent": percent,
        "first_day": None,
    } | fields


def test_the_database_refuses_to_change_or_delete_an_entry(desk, world):
    desk.accrue()
    desk.close()
    world.client.get("/api/v1/accruals")
    columns = [field.column for field in Accrual._meta.fields]

    for sql in [
        "DELETE FROM compensation_accrual",
        *(f'UPDATE compensation_accrual SET "{name}" = "{name}"' for name in columns),
    ]:
        refusal = pytest.raises(IntegrityError, match="append-only")
        with refusal, transaction.atomic(), connection.cursor() as cursor:
            cursor.execute(sql)


def test_entries_by_hand_wait_for_a_second_person(desk):
    desk.accrue(courier_id="k-5")
    requests = [
        desk.ask("adjust_accrual", desk.account(), amount=-600),
        desk.ask("record_accrual", desk.account(payee="courier"), amount=3500),
    ]
    assert amounts() == [33600]

    for act in requests:
        desk.approve(act)
    desk.do("reverse_accrual", desk.account())

    assert list(Accrual.objects.order_by("pk").values_list("payee_id", "kind", "amount")) == [
        ("r-17", "policy", 33600),
        ("r-17", "adjustment", -600),
        ("k-5", "manual", 3500),
        ("r-17", "reversal", -33000),
    ]


@pytest.mark.parametrize(
    ("payee", "amount", "why"),
    [
        ("restaurant", 8401, "past its base"),
        ("restaurant", -75601, "past its base"),
        ("restaurant", 0, "zero"),
        ("courier", 1, "no courier"),
    ],
)
def test_an_impossible_entry_is_refused(desk, payee, amount, why):
    desk.accrue()
    with pytest.raises(NotAllowed, match=why):
        desk.ask("adjust_accrual", desk.account(payee=payee), amount=amount)


def test_a_request_is_void_once_the_total_has_changed(desk):
    desk.accrue()
    adjustment = desk.ask("adjust_accrual", desk.account(), amount=-600)
    desk.do("reverse_accrual", desk.account())

    assert desk.approve(adjustment).state == Act.State.VOID
    assert amounts() == [33600, -33600]


def test_an_entry_by_hand_and_a_late_kitchen_do_not_pay_twice(desk, world):
    world.fail("restaurant", times=1)
    desk.accrue()
    desk.do("record_accrual", desk.account(), amount=30000)
    world.run(60)

    assert amounts() == [30000, 3600]


def test_a_withdrawn_cancellation_takes_no_more_entries(desk):
    desk.accrue(payments=[])
    desk.withdraw()

    assert amounts() == [33600, -33600]
    with pytest.raises(NotAllowed, match="withdrawn"):
        desk.ask("record_accrual", desk.account(), amount=1)


def test_the_rule_in_force_at_the_cancellation_applies(desk, world):
    world.fail("restaurant", subject="before", times=1)
    desk.accrue("before")
    desk.do("change_policy", "a", **rule("50"))
    desk.do("change_policy", "b", **rule("12.5", first_day="2027-02-07"))
    world.run(60)
    desk.accrue("after")
    desk.accrue("backdated", cancelled_at="2027-02-01T00:00:00Z")
    world.run(DAY)
    desk.accrue("tomorrow")

    orders = ["before", "after", "backdated", "tomorrow"]
    assert [amounts(each) for each in orders] == [[33600], [21000], [33600], [5250]]


def test_an_override_can_charge_a_restaurant_and_can_be_ended(desk, world):
    desk.do("change_policy", "a", **rule("-10", payee_id="r-17"))
    world.run(1)
    desk.accrue("own")
    desk.accrue("other", restaurant_id="r-18")
    desk.do("change_policy", "b", **rule(None, payee_id="r-17"))
    world.run(1)
    desk.accrue("ended")

    assert [amounts(each) for each in ["own", "other", "ended"]] == [[-4200], [33600], [33600]]


def test_a_rule_starts_no_sooner_than_its_approval(desk, world):
    with pytest.raises(NotAllowed, match="in the past"):
        desk.ask("change_policy", "a", **rule("50", first_day="2027-02-05"))
    request = desk.ask("change_policy", "a", **rule("0", first_day="2027-02-06"))
    world.run(60)
    desk.approve(request)

    assert Rule.objects.latest("pk").starts_at > world.now
    assert Rule.objects.latest("pk").percent == 0
