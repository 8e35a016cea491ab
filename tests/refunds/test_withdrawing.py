"""Withdrawing a mistaken cancellation, and cancelling anew."""

import pytest

from refunds.models import Refund
from sagas.models import Saga
from tests.world import DAY, cancellation, partial_refund


def withdraw(desk, saga=None):
    return desk.together("withdraw", "one", sagas=[saga or Saga.objects.latest("pk").pk]).result


def test_a_withdrawn_cancellation_stops_and_the_order_can_be_cancelled_anew(world, desk):
    world.pause("keyed")
    world.fail("keyless", call="send", status=503)
    reference = world.cancel()["refunds"][0]["reference"]
    world.cancel("unknown", provider="keyless")
    world.run()
    result = desk.together("withdraw", "all", sagas=[saga.pk for saga in Saga.objects.all()]).result
    assert result["withdrawn"][0]["gone_out"] == ["order", "restaurant", "courier", "campaign"]
    assert [each["order_id"] for each in result["refused"]] == ["unknown"]
    world.unpause("keyed")
    assert world.post("cancellations", cancellation()).status_code == 200
    world.run()
    status = world.status()
    assert (status["state"], status["customer"]["cancelled"], world.paid()) == (
        "withdrawn",
        False,
        [],
    )
    assert sum(each["amount"] for each in status["accruals"]) == 0

    world.cancel(cause="customer", amount=45000)
    world.run()
    assert (world.paid(), world.status()["state"]) == ([45000], "completed")
    assert Refund.objects.get(status="paid").reference == reference
    assert world.record.done("IZM-1").count("order/cancel") == 2


def test_cancelling_anew_does_not_repeat_a_refund_that_had_gone_out(world, desk):
    world.cancel()
    world.run()
    withdraw(desk)
    world.cancel(cause="customer")
    world.run()
    assert world.paid() == [45500]
    assert world.record.done("IZM-1").count("campaign/restore") == 1


def payment(payment_id="pay-IZM-1", amount=45500, **fields):
    return {
        "payments": [{"provider": "keyed", "payment_id": payment_id, "amount": amount} | fields]
    }


@pytest.mark.parametrize(
    "mistake",
    [
        {"currency": "JPY"},
        payment(already_refunded=30000),
        payment(amount=4550),
        payment(captured=False),
        payment() | {"order_id": "someone-else's"},
    ],
    ids=str,
)
def test_a_withdrawn_mistake_does_not_bind_the_right_request(world, desk, mistake):
    world.pause("keyed")
    world.cancel(**mistake)
    world.run()
    withdraw(desk)
    world.unpause("keyed")
    world.cancel()
    world.run()
    assert [(r.amount, r.currency) for r in world.record.refunds["pay-IZM-1"]] == [(45500, "TRY")]
    assert world.status()["customer"]["currency"] == "TRY"


@pytest.mark.parametrize(
    ("mistake", "paid"),
    [
        (payment(amount=4550), [4550, 40950]),
        (payment(already_refunded=30000), [15500, 30000]),
        (payment() | {"order_id": "someone-else's"}, [45500]),
    ],
    ids=str,
)
def test_what_a_mistake_has_paid_counts_against_the_right_request(world, desk, mistake, paid):
    world.cancel(**mistake)
    world.run()
    withdraw(desk)
    for wrong in (cancellation(currency="JPY"), cancellation(amount=4000)):
        assert world.post("cancellations", wrong).status_code == 409
    world.cancel()
    world.run()
    assert (world.paid(), world.status()["customer"]["refund_amount"]) == (paid, 45500)


def test_a_partial_refund_still_binds_after_a_withdrawal(world, desk):
    earlier = partial_refund("ayran", 6000)
    earlier["payment"]["already_refunded"] = 500
    world.post("refunds", earlier)
    world.run()
    world.pause("keyed")
    world.cancel(**payment(already_refunded=30000))
    withdraw(desk)
    world.unpause("keyed")
    assert world.post("cancellations", cancellation(amount=99000)).status_code == 409
    world.cancel()
    world.run()
    assert world.paid() == [6000, 39000]


@pytest.mark.parametrize(
    ("anew", "paid"), [(20000, [20000]), (100, [20000]), (30000, [20000, 10000])]
)
def test_cancelling_anew_does_not_repeat_a_refund_amount(world, desk, anew, paid):
    world.cancel(**payment(refund_amount=20000))
    world.run()
    withdraw(desk)
    world.cancel(**payment(refund_amount=anew), cause="customer")
    world.run()
    assert world.paid() == paid


def test_cancelling_anew_for_another_amount_after_a_failure_takes_another_key(world, desk):
    world.fail("keyed", call="send", effect="failed", times=1)
    world.cancel(amount=50000)
    world.run()
    withdraw(desk)
    world.cancel(amount=45500)
    world.run()
    assert world.paid() == [45500]


@pytest.mark.parametrize(("anew", "state"), [(False, "withdrawn"), (True, "stuck")])
def test_a_mistaken_refund_that_bounces_is_owed_only_if_cancelled_anew(world, desk, anew, state):
    world.cancel()
    world.run()
    saga = Saga.objects.get().pk
    withdraw(desk)
    if anew:
        world.cancel(cause="customer")
    world.record.refunds["pay-IZM-1"][0].status = "failed"
    world.run(2 * DAY)
    withdraw(desk, saga)
    assert (world.status()["state"], world.paid()) == (state, [])


def test_cancelling_anew_restores_a_benefit_that_the_first_left_out(world, desk):
    world.cancel()
    world.run()
    withdraw(desk)
    both = [{"kind": "coupon", "code": "KIS50", "amount": 5000}, {"kind": "points", "amount": 900}]
    world.cancel(benefits=both)
    world.run()
    restored = [d.body["benefits"] for d in world.record.deeds["IZM-1"] if d.call == "restore"]
    assert sum(each["amount"] for call in restored for each in call) == 5900
