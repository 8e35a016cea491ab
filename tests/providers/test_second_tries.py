"""A refund goes wrong, and the portal and people both set about making it good."""

import pytest

from tests.providers.rig import Rig
from tests.refunds.desk import Desk
from tests.world import DAY, HOUR, MINUTE


@pytest.fixture
def desk(world, staff):
    return Desk(world, staff)


@pytest.mark.parametrize("name", ["stripe", "adyen"])
def test_cancelling_anew_after_a_bounce_gets_past_the_old_key(world, desk, name):
    rig = Rig(world, name)
    rig.cancel()
    rig.run()
    rig.refunds[0].status = "failed"
    rig.run()
    desk.together("withdraw", "one", sagas=[rig.step.saga_id])
    world.cancel(provider=name, cause="customer")
    rig.run()
    assert (world.paid(), rig.standing) == ([45500], ("done", ""))


def test_a_late_failure_notice_does_not_lift_a_bank_transfer_hold(world, desk, adyen):
    adyen.fail(effect="failed", hang_up=True)
    adyen.cancel()
    world.run(2 * HOUR)
    desk.together("not_paid_hold")
    adyen.deliver()
    assert desk.offers() == ["record_bank_transfer", "release_hold"]
    desk.together("record_bank_transfer", reference="EFT-1")
    assert (world.paid(), world.status()["state"]) == ([], "completed")


@pytest.mark.parametrize("status", [429, 401], ids=["retrying", "parked"])
def test_a_dashboard_refund_stops_the_wallet(world, desk, stripe, status):
    stripe.fake.failure_reason = "expired_or_canceled_card"
    stripe.fail(effect="failed", times=1)
    world.fail("wallet", call="send", status=status, times=1)
    stripe.cancel(wallet_consent=True)
    stripe.run()
    stripe.refund_by_hand(45500)
    stripe.run()
    world.run(HOUR)
    assert (world.paid(), desk.offers("wallet")) == ([45500], ["send_remainder"])
    desk.together("send_remainder", world.step("wallet").pk, amount=0)
    assert world.status()["state"] == "completed"


def test_the_lookup_that_finds_a_bounce_also_finds_its_replacement(world, desk, iyzico):
    iyzico.cancel()
    world.run(2 * DAY)
    iyzico.refunds[0].status = "failed"
    iyzico.refund_by_hand(45500)
    world.run(2 * DAY)
    assert desk.offers() == ["send_remainder", "send_again"]
    desk.together("send_again")
    world.run()
    assert world.paid() == [45500]


def test_a_failure_that_someone_has_made_up_for_does_not_go_to_the_wallet(world, stripe):
    stripe.fake.failure_reason = "expired_or_canceled_card"
    stripe.fail(effect="pending")
    stripe.cancel(wallet_consent=True)
    world.run()
    stripe.refunds[0].status = "failed"
    stripe.refund_by_hand(45500)
    world.run(2 * MINUTE)
    assert (world.paid(), stripe.standing) == ([45500], ("failed", "outside_refund"))


@pytest.mark.parametrize("ending", ["failed", "succeeded"])
def test_a_pending_refund_that_drops_off_the_list_goes_to_a_person(world, desk, paytr, ending):
    paytr.fail(effect="pending", hang_up=True, times=1)
    paytr.cancel()
    world.run(MINUTE)
    paytr.refunds[0].status = "failed"
    world.run(20 * MINUTE)
    assert paytr.standing == ("accepted", "")
    world.run(20 * MINUTE)
    assert paytr.standing == ("accepted", "unconfirmed")
    desk.together("send_again")
    paytr.refunds[0].status = ending
    world.run()
    assert (world.paid(), paytr.standing) == ([45500], ("done", ""))


@pytest.mark.parametrize(("by_hand", "rest"), [([6000], [39500]), ([6000, 6000], [])])
def test_a_refund_that_a_person_made_and_recorded_counts_once(world, desk, paytr, by_hand, rest):
    paytr.fail(effect="failed", times=1)
    paytr.refund(6000)
    world.run()
    for amount in by_hand:
        paytr.refund_by_hand(amount)
    desk.together("was_paid", reference="seen in the panel")
    paytr.cancel()
    world.run(2 * DAY)
    assert world.paid() == by_hand + rest


@pytest.mark.parametrize("by_hand", [1, 2])
def test_the_notice_of_a_refund_that_a_person_recorded_counts_once(world, desk, stripe, by_hand):
    stripe.fail(effect="failed", times=1)
    stripe.refund(6000)
    stripe.run()
    first, *_ = [stripe.refund_by_hand(6000) for _ in range(by_hand)]
    desk.together("was_paid", reference="seen in the panel")
    stripe.run()
    stripe.cancel()
    partial, rest = world.status()["refunds"]
    assert (partial["provider_refund_id"], rest["amount"]) == (first.id, 45500 - 6000 * by_hand)


def test_iyzicos_low_balance_passes_although_the_attempt_is_listed(world):
    rig = Rig(world, "iyzico")
    rig.configure(low_balance_codes=["10005"])  # The code that the sandbox lists.
    rig.fail(effect="failed", status=200, body={"status": "failure", "errorCode": "10005"}, times=1)
    rig.cancel()
    world.run(HOUR)
    assert world.paid() == [45500], rig.standing
