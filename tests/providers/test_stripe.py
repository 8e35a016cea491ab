from dataclasses import replace

import pytest

from ops_portal.sandbox.providers import FakeStripe
from refunds.models import OutsideRefund, Refund
from sagas.models import Attempt
from tests.providers.rig import Canned, adapter, outcome, request, result
from tests.world import DAY, HOUR, MINUTE, partial_refund

STRIPE = adapter(FakeStripe())


def test_a_stored_500_that_paid_is_found_by_lookup(world, stripe):
    stripe.fake.crashes = [True]
    stripe.refund(6000)
    world.run(HOUR)
    assert (world.paid(), stripe.standing, len(stripe.fake.replies)) == ([6000], ("done", ""), 1)


def test_a_stored_500_is_not_dodged_where_a_duplicate_would_fit(world, stripe):
    stripe.fake.crashes = [False]
    stripe.refund(6000)
    world.run(HOUR)
    world.skip(2 * DAY)
    world.run(HOUR)
    assert (world.paid(), stripe.standing, stripe.sends) == ([], ("unknown", "unknown"), 2)
    stripe.refund_by_hand(6000, reference=stripe.step.key)  # Stripe's staff complete it.
    world.run(HOUR)
    assert (world.paid(), stripe.standing) == ([6000], ("done", ""))


@pytest.mark.parametrize(("amount", "window"), [(45500, None), (6000, 900)])
def test_a_stored_500_gets_a_new_key_only_after_the_settle_window(world, stripe, amount, window):
    stripe.configure(settle_window=window)
    stripe.fake.crashes = [False]
    stripe.refund(amount)
    world.run(15 * MINUTE)
    assert (world.paid(), len(stripe.fake.replies)) == ([], 1)
    world.run(5 * MINUTE)
    assert (world.paid(), len(stripe.fake.replies)) == ([amount], 2)
    assert stripe.refunds[0].reference == stripe.step.key


def test_an_expired_key_is_not_trusted(world, stripe):
    stripe.fail(effect="done", status=502, headers={"Retry-After": str(DAY)}, times=1)
    stripe.refund(6000)
    world.run(2 * DAY)
    assert (world.paid(), stripe.sends, stripe.standing) == ([6000], 1, ("done", ""))


def test_pending_is_polled_when_no_webhook_comes(world, stripe):
    stripe.fail(effect="pending")
    stripe.cancel()
    world.run(5 * MINUTE)
    assert world.status()["customer"]["refund_status"] == "promised"
    stripe.refunds[0].status = "succeeded"
    world.run(MINUTE + 1)
    assert (stripe.sends, world.status()["customer"]["refund_status"]) == (1, "paid")


@pytest.mark.parametrize(("reason", "paid"), [("lost_or_stolen_card", [45500]), ("declined", [])])
def test_only_a_dead_card_is_refunded_to_the_wallet(world, stripe, reason, paid):
    stripe.fake.failure_reason = reason
    stripe.fail(effect="failed")
    stripe.cancel(wallet_consent=True)
    stripe.run()
    assert world.paid() == paid


def test_an_uncaptured_payment_is_cancelled_once(world, stripe):
    stripe.charge()
    stripe.fail(effect="done", status=502, headers={"Retry-After": str(DAY)}, times=1)
    stripe.cancel(captured=False)
    world.run(2 * DAY)
    # Stripe announces a refund of its own for the released amount.
    stripe.deliver(stripe.webhook(replace(stripe.refunds[0], reference=None)))
    assert ([each.void for each in stripe.refunds], stripe.standing) == ([True], ("done", ""))
    assert not OutsideRefund.objects.exists()


def test_a_payment_may_be_named_by_its_charge(world, stripe):
    stripe.fail(effect="pending")
    stripe.cancel(payment_id="ch_1")
    world.run()
    world.record.refunds["ch_1"][0].status = "succeeded"
    stripe.deliver()
    assert stripe.standing == ("done", "")


def test_the_sweep_finds_a_late_failure_within_the_rate_limit(world, stripe):
    world.grain = 0.2
    for number in range(40):
        world.post("refunds", partial_refund("r1", 100, f"IZM-{number}", "stripe"))
    world.run(5)
    promised_at = world.status()["customer"]["promised_at"]
    stripe.refunds[0].status = "failed"
    world.skip(35 * DAY)  # All are due at once, for the last time.
    looks = Attempt.objects.filter(call="look", started_at__gte=world.now)
    world.run(1)
    assert 15 <= looks.count() <= 26
    world.run(40 * DAY)
    assert (looks.count(), Refund.objects.filter(status="paid").count()) == (40, 39)
    assert (stripe.standing, stripe.sends) == (("failed", "reversed"), 40)
    assert world.status()["customer"]["promised_at"] == promised_at


def test_a_low_balance_waits_and_then_uses_a_new_key(world, stripe):
    fault = stripe.fail(status=400, body={"error": {"code": "balance_insufficient"}})
    stripe.refund(6000)
    world.run(HOUR)
    assert stripe.standing == ("pending", "blocked")
    fault.times = 0
    world.run(10 * MINUTE)
    assert world.paid() == [6000]
    assert stripe.step.key not in stripe.fake.replies


@pytest.mark.parametrize(
    ("status", "error", "verdict"),
    [
        (400, {"code": "charge_already_refunded"}, "refused"),
        (400, {"code": "charge_disputed"}, "refused"),
        (400, {"param": "amount"}, "refused"),
        (400, {"type": "idempotency_error"}, "unknown"),
        (400, {"code": "parameter_unknown"}, "broken"),
        (404, {"code": "resource_missing"}, "broken"),
        (409, {"type": "idempotency_error", "code": "idempotency_key_in_use"}, "unknown"),
        (424, {}, "unknown"),
        (429, {"code": "lock_timeout"}, "not_done"),
        (500, {"code": "charge_disputed"}, "unknown"),
        (503, "down", "unknown"),
    ],
)
def test_errors(status, error, verdict):
    got = outcome(STRIPE.refund(request(), Canned({"error": error}, status=status)))
    assert got.verdict == verdict
    assert not (verdict == "unknown" and got.key_spent)


@pytest.mark.parametrize("status", ["requires_action", "a_new_status", None])
def test_only_succeeded_is_paid(status):
    reply = {"id": "re_1", "amount": 1050, "currency": "try", "status": status, "metadata": None}
    assert result(STRIPE.refund(request(), Canned(reply))).status == "pending"


def test_a_list_that_never_ends_is_an_error():
    refund = {"id": "re_1", "amount": 1, "currency": "try", "status": "succeeded"}
    page = {"data": [refund], "has_more": True}
    assert outcome(STRIPE.list_refunds(request(), Canned(page, page))).verdict == "unknown"


def test_a_connected_account_is_named():
    http = Canned({"data": [], "has_more": False})
    result(adapter(FakeStripe(), account="acct_1").list_refunds(request(), http))
    assert http.requests[0]["headers"]["Stripe-Account"] == "acct_1"
