import pytest

from ops_portal.sandbox.endpoints import CompanyService
from refunds.models import Cancellation
from sagas.keys import derive_key
from tests.world import HOUR, MINUTE, cancellation


def states(world):
    return {step["name"]: step["state"] for step in world.status()["steps"]}


def accrued(world):
    return [(each["payee"], each["amount"]) for each in world.status()["accruals"]]


def test_a_cancellation_reaches_all_five_systems(world):
    promise = world.cancel(metadata={"city": "İzmir"})["customer"]
    assert promise == {
        "cancelled": True,
        "currency": "TRY",
        "refund_amount": 45500,
        "refund_status": "promised",
        "promised_at": "2027-02-06T09:40:00Z",
        "refund_due_by": "2027-02-07T09:40:00Z",
    }
    world.run()

    assert world.paid() == [45500]
    calls = ["campaign/restore", "courier/release", "order/cancel", "restaurant/stop"]
    assert sorted(world.record.done("IZM-1")) == calls
    bodies = {deed.call: deed.body for deed in world.record.deeds["IZM-1"]}
    assert all(body["metadata"] == {"city": "İzmir"} for body in bodies.values())
    assert bodies["cancel"]["refund_due_by"] == promise["refund_due_by"]
    status = world.status()
    assert status["state"] == "completed"
    assert status["customer"] == promise | {"refund_status": "paid"}
    assert status["refunds"][0]["provider_refund_id"] == world.record.refunds["pay-IZM-1"][0].id
    assert status["accruals"] == [
        {
            "payee": "restaurant",
            "payee_id": "r-17",
            "amount": 33600,
            "currency": "TRY",
            "stage": "cooking",
        }
    ]


def test_references_never_change_between_versions(world):
    assert world.cancel()["refunds"][0]["reference"] == "45b8c9567f8d1cfb5dfbd17e34e9ecb9"
    assert derive_key("a", "bc") != derive_key("ab", "c")


def test_a_dead_kitchen_delays_no_refund_and_is_stuck_in_two_minutes(world):
    world.fail("restaurant", delay=HOUR)
    world.cancel()
    world.run(MINUTE)
    assert (world.paid(), world.status()["state"]) == ([45500], "running")
    world.run(MINUTE)
    assert world.status()["state"] == "stuck"
    assert world.status()["customer"]["refund_status"] == "paid"
    world.sandbox.faults.clear()
    world.run(10 * MINUTE)
    assert world.status()["state"] == "completed"


def test_an_old_saga_is_stuck_with_no_worker_at_all(world):
    world.configure(services={"restaurant": {"enabled": False}})
    world.cancel(stage="placed")
    world.skip(30 * MINUTE - 1)
    assert world.status()["state"] == "running"
    world.skip(1)
    assert world.status()["state"] == "stuck"


def test_a_cash_order_with_nothing_to_undo_skips_those_steps(world):
    world.cancel(payments=[], benefits=None, courier_id=None)
    world.run()
    assert [name for name, state in states(world).items() if state == "skipped"] == [
        "payment",
        "courier",
        "campaign",
    ]
    assert world.status()["customer"]["refund_status"] == "none"
    assert world.status()["state"] == "completed"


def test_split_payments_each_get_their_share(world):
    payments = [
        {"provider": "keyed", "payment_id": "card", "amount": 300, "already_refunded": 50},
        {"provider": "keyless", "payment_id": "less", "amount": 200, "refund_amount": 120},
        {"provider": "keyless", "payment_id": "held", "amount": 100, "captured": False},
        {"provider": "keyed", "payment_id": "none", "amount": 70, "refund_amount": 0},
    ]
    assert world.cancel(payments=payments)["customer"]["refund_amount"] == 470
    world.run()
    assert [world.record.paid(p["payment_id"]) for p in payments] == [[250], [120], [100], []]
    assert [refund.void for refund in world.record.refunds["held"]] == [True]


@pytest.mark.parametrize(
    ("stage", "cause", "food_total", "expected"),
    [
        ("placed", "platform", 42000, []),
        ("accepted", "customer", 42000, []),
        ("preparing", "courier", 42000, [16800]),
        ("preparing", "platform", 1, []),
        ("preparing", "platform", 4, [2]),
        ("ready", "platform", 42000, [42000]),
        ("picked_up", "platform", 42000, [42000]),
        ("delivered", "platform", 42000, [42000]),
        ("ready", "restaurant", 42000, []),
    ],
)
def test_the_restaurant_is_owed_by_stage_and_cause(world, stage, cause, food_total, expected):
    world.sandbox.stages["IZM-1"] = stage
    world.cancel(cause=cause, food_total=food_total)
    world.run()
    assert [amount for _, amount in accrued(world)] == expected


@pytest.mark.parametrize(
    "reply",
    [
        {"effect": "done", "body": {}},
        {"effect": "done", "body": {"stage": "flambé"}},
        {"effect": "done", "body": {"stage": ["cooking"]}},
        {"status": 409, "body": {"code": "already_done"}},
        {"status": 422},
    ],
)
def test_an_unknown_stage_goes_to_a_person_and_is_never_zero(world, reply):
    world.fail("restaurant", **reply)
    world.cancel(stage="ready")
    world.run()
    status = world.status()
    assert (status["state"], status["accruals"]) == ("stuck", [])
    assert "confirm_stage" in [step["needs_person"] for step in status["steps"]]
    assert world.record.calls["restaurant", "stop"] == 1


def test_each_refusal_shares_the_loss(world):
    world.fail("restaurant", status=422, body={"stage": "ready"})
    world.fail("courier", status=422)
    world.fail("campaign", call="restore", status=402)
    world.cancel()
    world.run()
    assert sorted(accrued(world)) == [("courier", 3500), ("restaurant", 42000)]
    [voucher] = [deed for deed in world.record.deeds["IZM-1"] if deed.call == "voucher"]
    assert (voucher.body["amount"], voucher.body["currency"]) == (5000, "TRY")
    assert {states(world)[name] for name in ("restaurant", "courier", "campaign")} == {
        "compensated"
    }
    assert world.status()["state"] == "completed"


def test_a_courier_who_caused_it_gets_nothing(world):
    world.fail("courier", status=422)
    world.cancel(cause="courier")
    world.run()
    assert accrued(world) == [("restaurant", 33600)]


def test_benefits_worth_nothing_need_no_voucher(world):
    world.fail("campaign", status=422)
    world.cancel(benefits=[{"kind": "points", "amount": 0}])
    world.run()
    assert world.status()["state"] == "completed"


def test_an_order_that_will_not_cancel_holds_its_accruals_and_still_refunds(world):
    world.fail("order", status=422)
    world.cancel()
    world.run()
    assert Cancellation.objects.get().accruals_held
    assert (world.status()["state"], states(world)["order"]) == ("stuck", "failed")
    assert world.paid() == [45500]


def test_no_voucher_follows_a_restore_that_may_have_worked(world):
    world.fail("campaign", effect="done", hang_up=True, times=1)
    world.fail("campaign", call="restore", status=422)
    world.cancel()
    world.run(HOUR)
    assert "campaign/voucher" not in world.record.done("IZM-1")
    assert world.step("campaign").attention == "refused_after_unknown"


def test_disabled_services_are_skipped_and_the_requests_stage_accrues(world):
    off = {"enabled": False, "url": None}
    world.configure(services={"restaurant": off, "courier": off})
    world.cancel(stage="preparing")
    world.cancel("IZM-2")
    world.run()
    assert sorted(world.record.done("IZM-1")) == ["campaign/restore", "order/cancel"]
    assert (world.status()["state"], accrued(world)) == ("completed", [("restaurant", 16800)])
    assert world.step("restaurant", "IZM-2").attention == "confirm_stage"


def test_each_pos_vendor_has_its_own_address_and_paths(world):
    world.sandbox.endpoints["adisyo"] = CompanyService(("v2/halt",))
    vendor = {"url": "http://sandbox.invalid/adisyo/", "paths": {"stop": "v2/halt"}}
    world.configure(services={"adisyo": vendor})
    world.cancel(restaurant_service="adisyo")
    world.run()
    assert "adisyo/v2/halt" in world.record.done("IZM-1")
    assert world.record.calls["restaurant", "stop"] == 0


@pytest.mark.parametrize(
    ("fields", "step", "reason"),
    [
        ({"provider": "nobody"}, "payment", "not_configured"),
        ({"provider": "order"}, "payment", "not_configured"),
        ({"provider": "meal_card"}, "payment", "pay_by_hand"),
        ({"restaurant_service": "nobody"}, "restaurant", "not_configured"),
        ({"restaurant_service": "payouts"}, "restaurant", "not_configured"),
    ],
)
def test_what_cannot_be_called_parks_only_its_own_step(world, fields, step, reason):
    world.configure(providers={"meal_card": {"kind": "manual"}})
    assert world.post("cancellations", cancellation(**fields)).status_code == 202
    world.run()
    assert world.step(step).attention == reason
    assert {state for name, state in states(world).items() if name != step} == {"done"}
