"""The rules of docs/guarantees.md, each judged by the sandbox's record."""

import pytest

from refunds.models import OutsideRefund, Repayment
from sagas.models import Attempt
from tests.world import DAY, HOUR, MINUTE, partial_refund

LOST_REPLIES = [
    {"hang_up": True},
    {"delay": HOUR},
    {"status": 500},
    {"status": 408},
    {"status": 409},
    {"body": "<html>OK</html>"},
    {"body": {"status": "succeeded"}},
]
CLOSED_CARD = {"call": "send", "status": 422, "body": {"code": "cannot_receive"}}


def looks_by(world, provider, lookup):
    world.sandbox.endpoints[provider].lookup = lookup
    world.configure(providers={provider: {"lookup": lookup}})


def refund_in_dashboard(world, amount, provider="keyless", status="succeeded"):
    return world.record.add_refund(
        provider=provider,
        payment_id="pay-IZM-1",
        amount=amount,
        currency="TRY",
        reference=None,
        status=status,
        created_at=world.now.timestamp(),
    )


def sends(world, provider="keyless"):
    return world.record.calls[provider, "send"]


@pytest.mark.parametrize("lost", LOST_REPLIES, ids=str)
@pytest.mark.parametrize(
    ("provider", "lookup"),
    [("keyed", "none"), ("keyed", "reference"), ("keyless", "reference"), ("keyless", "amount")],
)
def test_a_lost_reply_is_unknown_and_then_paid_once(world, provider, lookup, lost):
    looks_by(world, provider, lookup)
    world.fail(provider, call="send", effect="done", times=1, **lost)
    world.cancel(provider=provider)
    world.run(15)
    assert world.step("payment").state == "unknown"
    assert world.status()["customer"]["refund_status"] == "promised"
    world.run(MINUTE)
    assert (world.paid(), world.status()["state"]) == ([45500], "completed")


def test_a_worker_that_dies_after_sending_pays_once(world):
    world.cancel(provider="keyless")
    while not world.paid():
        world.run(0.05)
    world.crash()
    world.run(10)
    assert (world.paid(), world.status()["state"]) == ([45500], "completed")
    assert Attempt.objects.filter(step__name="payment", error="worker lost").exists()


def test_a_worker_that_lost_its_lease_changes_nothing(world):
    world.fail("keyless", call="send", status=422, delay=5, times=1)
    world.cancel(provider="keyless", wallet_consent=True)
    world.run(1)
    frozen = world.runner
    world.crash()
    world.run(HOUR)
    frozen.record()
    assert (world.paid(), world.status()["state"]) == ([45500], "completed")
    assert Attempt.objects.get(late=True).verdict == "refused"


@pytest.mark.parametrize("slow", ["call", "list"])
def test_no_send_follows_an_empty_lookup_inside_the_settle_window(world, slow):
    world.sandbox.endpoints["keyless"].list_lag = 290 * (slow == "list")
    lands_after = 290 * (slow == "call")
    world.fail("keyless", call="send", effect="done", lands_after=lands_after, delay=HOUR, times=1)
    world.cancel(provider="keyless")
    world.run(HOUR)
    assert (world.paid(), sends(world)) == ([45500], 1)


def test_a_call_that_never_landed_is_sent_again_after_the_settle_window(world):
    world.fail("keyless", call="send", status=503, times=1)
    world.cancel(provider="keyless")
    world.run(309)
    assert world.paid() == []
    world.run(5)
    assert world.paid() == [45500]


@pytest.mark.parametrize(
    ("caps", "amount", "paid_again"), [(False, 100, False), (True, 50, False), (True, 51, True)]
)
def test_with_no_settle_window_only_a_duplicate_that_cannot_fit_is_automatic(
    world, caps, amount, paid_again
):
    world.configure(providers={"keyless": {"settle_window": None, "caps_refunds": caps}})
    world.fail("keyless", call="send", status=503, times=1)
    world.post("refunds", partial_refund("a", amount, provider="keyless", charged=100))
    world.run(15 * MINUTE)
    assert sends(world) == 1
    world.run(HOUR)
    assert world.paid() == [amount] * paid_again
    assert world.step("payment").attention == ("" if paid_again else "unknown")


def test_with_neither_keys_nor_a_lookup_a_person_decides(world):
    looks_by(world, "keyless", "none")
    world.fail("keyless", status=429, times=2)
    world.fail("keyless", effect="done", status=502)
    world.cancel(provider="keyless")
    world.run(DAY)
    assert (world.paid(), sends(world)) == ([45500], 3)
    assert world.step("payment").attention == "unknown"


@pytest.mark.parametrize(("lookup", "state"), [("none", "stuck"), ("reference", "completed")])
def test_an_expired_key_protects_nothing(world, lookup, state):
    looks_by(world, "keyed", lookup)
    world.sandbox.endpoints["keyed"].key_lifetime = 600
    world.configure(providers={"keyed": {"key_lifetime": 600}})
    world.fail("keyed", call="send", effect="done", status=503, headers={"Retry-After": "700"})
    world.cancel()
    world.run(HOUR)
    assert (world.paid(), world.status()["state"]) == ([45500], state)


def test_an_error_that_is_replayed_under_a_key_is_looked_up(world):
    world.fail("keyed", call="send", effect="done", status=500)
    world.cancel()
    world.run(5 * MINUTE)
    assert (world.paid(), sends(world, "keyed")) == ([45500], 2)
    assert world.status()["state"] == "completed"


@pytest.mark.parametrize(
    "failure",
    [
        {"status": 500},
        {"status": 404},
        {"status": 422},
        {"status": 200},
        {"status": 200, "body": {"data": [{}]}},
    ],
    ids=str,
)
def test_a_lookup_that_fails_is_not_absent_and_spends_no_attempt(world, failure):
    world.fail("keyless", call="look", times=5, **failure)
    world.cancel(provider="keyless")
    world.run(10 * MINUTE)
    assert sends(world) == 0
    world.run(10 * MINUTE)
    assert (world.paid(), world.step("payment").attempts) == ([45500], 1)


def test_a_lookup_reads_every_page(world):
    for _ in range(5):
        refund_in_dashboard(world, 10, status="failed")
    world.fail("keyless", call="send", effect="done", hang_up=True, times=1)
    world.cancel(provider="keyless")
    world.run(HOUR)
    assert (world.paid(), sends(world)) == ([45500], 1)


def test_a_lookup_from_before_a_pause_is_made_again(world):
    world.cancel(provider="keyless")
    world.run(0.05)
    world.pause("keyless")
    world.run(HOUR)
    refund_in_dashboard(world, 45500)
    world.unpause("keyless")
    world.run()
    assert (world.paid(), sends(world)) == ([45500], 0)


def test_equal_refunds_matched_by_amount_go_one_at_a_time(world):
    looks_by(world, "keyless", "amount")
    world.fail("keyless", call="send", status=503, times=1)
    world.fail("keyless", call="send", effect="done", hang_up=True)
    for request_id in "abc":
        world.post("refunds", partial_refund(request_id, 10, provider="keyless"))
    world.run(HOUR)
    assert (world.paid(), world.status()["state"]) == ([10, 10, 10], "completed")
    assert len({each["provider_refund_id"] for each in world.status()["refunds"]}) == 3


def test_by_amount_an_earlier_refund_is_not_ours_and_two_new_ones_need_a_person(world):
    looks_by(world, "keyless", "amount")
    refund_in_dashboard(world, 10)
    world.fail("keyless", call="send", effect="done", hang_up=True)
    request = partial_refund("a", 10, provider="keyless")
    request["payment"]["already_refunded"] = 10
    world.post("refunds", request)
    world.run()
    assert sends(world) == 1
    refund_in_dashboard(world, 10)
    world.run(HOUR)
    assert (sends(world), world.step("payment").attention) == (1, "several_matches")


@pytest.mark.parametrize("answer", [CLOSED_CARD, {"call": "send", "status": 401}], ids=str)
@pytest.mark.parametrize("landed", [True, False])
def test_a_refusal_after_an_unknown_outcome_proves_nothing(world, answer, landed):
    world.fail("keyed", call="send", effect="done" if landed else "none", status=502, times=1)
    world.fail("keyed", **answer)
    world.cancel(wallet_consent=True)
    world.run(HOUR)
    assert world.paid() == [45500] * landed
    assert world.step("payment").state == ("done" if landed else "unknown")
    assert sends(world, "wallet") == 0


def test_lookups_go_on_after_the_attempts_are_spent(world):
    world.configure(retry={"max_attempts": 1})
    world.fail("keyless", call="send", effect="done", lands_after=2 * HOUR, delay=HOUR)
    world.cancel(provider="keyless")
    world.run(HOUR)
    assert world.step("payment").attention == "out_of_attempts"
    world.run(2 * HOUR)
    assert (world.paid(), world.status()["state"]) == ([45500], "completed")


def test_a_card_that_cannot_receive_goes_to_the_wallet_with_consent(world):
    world.fail("keyed", **CLOSED_CARD)
    world.fail("wallet", call="send", effect="done", hang_up=True, times=1)
    world.cancel(wallet_consent=True)
    world.run(MINUTE)
    assert [(r.provider, r.amount) for r in world.record.refunds["pay-IZM-1"]] == [
        ("wallet", 45500)
    ]
    assert (world.step("payment").state, world.status()["state"]) == ("compensated", "completed")
    assert Repayment.objects.get().method == "wallet"


@pytest.mark.parametrize(
    ("code", "consent", "captured"),
    [("cannot_receive", False, True), ("cannot_receive", True, False), ("disputed", True, True)],
)
def test_any_other_refusal_goes_to_a_person(world, code, consent, captured):
    world.fail("keyed", call="send", status=422, body={"code": code})
    payment = {"provider": "keyed", "payment_id": "pay-IZM-1", "amount": 5, "captured": captured}
    world.cancel(wallet_consent=consent, payments=[payment])
    world.run(HOUR)
    assert (world.paid(), sends(world, "keyed")) == ([], 1)
    assert world.step("payment").attention == "refused"


@pytest.mark.parametrize(("ending", "state"), [("succeeded", "completed"), ("failed", "stuck")])
def test_a_pending_refund_is_polled_and_is_not_paid_meanwhile(world, ending, state):
    world.fail("keyless", call="send", effect="pending")
    world.cancel(provider="keyless")
    world.run(10 * MINUTE)
    assert world.status()["customer"]["refund_status"] == "promised"
    assert world.status()["refunds"][0]["status"] == "sent"
    world.record.refunds["pay-IZM-1"][0].status = ending
    world.run(2 * MINUTE)
    assert (world.status()["state"], sends(world)) == (state, 1)
    assert (world.status()["customer"]["refund_status"] == "paid") == (ending == "succeeded")


def test_a_pending_refund_with_no_lookup_escalates(world):
    looks_by(world, "keyed", "none")
    world.fail("keyed", effect="pending")
    world.cancel()
    world.run(DAY)
    assert (world.step("payment").attention, sends(world, "keyed")) == ("unconfirmed", 1)


def test_a_refund_that_fails_five_days_later_is_reopened_as_promised(world):
    promise = world.cancel(wallet_consent=True)["customer"]
    world.run(5 * DAY)
    world.record.refunds["pay-IZM-1"][0].status = "failed"
    world.run(3 * DAY)
    assert (world.status()["state"], world.status()["customer"]) == ("stuck", promise)
    assert (world.step("payment").attention, world.paid()) == ("reversed", [])


def test_a_late_failure_touches_no_other_refund_of_the_payment(world):
    world.post("refunds", partial_refund("a", 10))
    world.post("refunds", partial_refund("b", 20))
    world.run()
    next(each for each in world.record.refunds["pay-IZM-1"] if each.amount == 10).status = "failed"
    world.run(40 * DAY)
    assert [each["status"] for each in world.status()["refunds"]] == ["promised", "paid"]
    assert not OutsideRefund.objects.exists()


@pytest.mark.parametrize(
    ("status", "declared", "ours"),
    [("succeeded", 0, []), ("pending", 0, []), ("succeeded", 30, [70]), ("failed", 0, [100])],
)
def test_someone_elses_refund_stops_ours_unless_it_was_declared(world, status, declared, ours):
    refund_in_dashboard(world, 30, "keyed", status)
    payment = {"provider": "keyed", "payment_id": "pay-IZM-1", "amount": 100}
    world.cancel(payments=[payment | {"already_refunded": declared}])
    world.run(HOUR)
    assert [each.amount for each in world.record.refunds["pay-IZM-1"][1:]] == ours
    assert world.step("payment").attention == ("" if ours else "outside_refund")


def test_partial_refunds_add_up_and_a_cancellation_refunds_the_rest(world):
    requests = [partial_refund(name, 10, charged=100) for name in "abab"]
    assert [world.post("refunds", each).status_code for each in requests] == [202, 202, 200, 200]
    assert world.post("refunds", partial_refund("c", 81, charged=100)).status_code == 409
    world.cancel(amount=100)
    assert world.post("refunds", requests[0]).status_code == 200
    world.run()
    assert sorted(world.paid()) == [10, 10, 80]
    assert world.status()["customer"]["refund_amount"] == 100


@pytest.mark.parametrize(("currency", "amount"), [("JPY", 5800), ("TRY", 1999), ("KWD", 1234)])
def test_minor_units_are_sent_as_they_are(world, currency, amount):
    world.cancel(amount=amount, currency=currency)
    world.run()
    assert [(r.amount, r.currency) for r in world.record.refunds["pay-IZM-1"]] == [
        (amount, currency)
    ]


def test_a_partial_refund_and_a_cancellation_of_equal_amounts_take_turns(world):
    looks_by(world, "keyless", "amount")
    world.fail("keyless", call="send", effect="done", hang_up=True, times=1)
    world.fail("keyless", call="send", status=503, times=1)
    world.post("refunds", partial_refund("half", 50, provider="keyless", charged=100))
    world.cancel(provider="keyless", amount=100)
    world.run(HOUR)
    assert world.paid() == [50, 50]


def test_a_clock_that_is_set_back_does_not_stand_in_for_a_key(world):
    world.fail("keyless", call="send", effect="done", hang_up=True, times=1)
    world.cancel(provider="keyless")
    while not world.paid():
        world.run(0.05)
    world.skip(-MINUTE)
    world.calls.in_flight = [(world.now, *call[1:]) for call in world.calls.in_flight]
    world.run(HOUR)
    assert world.paid() == [45500]
