"""Refunds that someone else makes, beside or in place of ours."""

import pytest

from refunds.audit import breaches
from refunds.outside import Position
from sagas.keys import derive_key
from sagas.models import Step
from sagas.store import NotAllowed
from tests.providers.rig import PAYMENT, Rig
from tests.refunds.test_paying_once import refund_in_dashboard
from tests.world import DAY, HOUR, MINUTE, partial_refund


def test_the_remainder_waits_for_a_word_on_an_unknown_send(world, desk):
    adyen = Rig(world, "adyen")
    adyen.charge()
    adyen.fail(status=503, times=1)
    adyen.refund(6000)
    world.run()
    adyen.deliver(adyen.webhook(adyen.refund_by_hand(1000)))
    assert desk.offers() == ["was_paid", "send_again"]
    desk.together("send_again")
    adyen.run()
    assert world.paid() == [1000]
    desk.together("send_remainder", amount=5000)
    adyen.run()
    assert world.paid() == [1000, 5000]


@pytest.mark.parametrize("name", ["keyless", "stripe", "adyen"])
@pytest.mark.parametrize("remainder", [0, 40000])
def test_a_refund_that_stood_in_for_ours_and_fails_is_owed_again(world, desk, name, remainder):
    rig = Rig(world, name)
    outside = rig.refund_by_hand(45500 - remainder)
    rig.deliver()
    rig.cancel()
    rig.run()
    desk.together("send_remainder", amount=remainder)
    rig.run()
    assert world.status()["customer"]["refund_status"] == "paid"

    outside.status = "failed"
    rig.run(4 * DAY)
    status = world.status()
    assert (status["state"], status["customer"]["refund_status"]) == ("stuck", "promised")
    assert desk.offers()[0] == "made_good"
    act = desk.together("made_good", reference=rig.refund_by_hand(outside.amount).id)
    assert act.facts["amount"] == outside.amount
    rig.run(40 * DAY)
    status = world.status()
    assert (status["state"], status["customer"]["refund_status"]) == ("completed", "paid")
    assert sum(world.paid()) == 45500


def test_only_what_failed_of_several_stand_ins_is_owed_again(world, desk):
    stripe = Rig(world, "stripe")
    small, _ = stripe.refund_by_hand(5500), stripe.refund_by_hand(40000)
    stripe.cancel()
    stripe.run()
    desk.together("send_remainder", amount=0)
    small.status = "failed"
    stripe.run()
    act = desk.together("made_good", reference=stripe.refund_by_hand(5500).id)
    assert act.facts["amount"] == 5500


def test_a_reviewed_outside_refund_that_failed_no_longer_shrinks_a_cancellation(world, desk):
    stripe = Rig(world, "stripe")
    outside = stripe.refund_by_hand(3000)
    stripe.refund(1000)
    stripe.run()
    desk.together("send_remainder", amount=1000)
    stripe.run()
    outside.status = "failed"
    stripe.run()
    stripe.cancel()
    stripe.run()
    assert sum(world.paid()) == 45500


@pytest.mark.parametrize(("remainder", "paid"), [(0, [40]), (20, [40, 20])])
def test_one_outside_refund_can_stand_in_for_either_or_both_of_ours(world, desk, remainder, paid):
    refund_in_dashboard(world, 40, "keyed")
    for name in "ab":
        world.post("refunds", partial_refund(name, 20, charged=100))
    world.run()
    first, second = Step.objects.filter(name="payment").order_by("pk")
    desk.together("send_remainder", first.pk, amount=remainder)
    desk.together("send_remainder", second.pk, amount=0)
    world.run()
    assert (world.paid(), world.status()["state"]) == (paid, "completed")


def test_a_refund_that_lowered_the_promise_cannot_also_pay_it(world, desk):
    stripe = Rig(world, "stripe")
    stripe.refund(500)
    stripe.run()
    stripe.refund_by_hand(5000)
    stripe.run()
    stripe.cancel()
    with pytest.raises(NotAllowed):
        desk.ask("send_remainder", amount=35000)
    desk.together("send_remainder", amount=40000)
    stripe.run()
    assert world.paid() == [500, 5000, 40000]


def test_a_notice_that_we_already_hold_stops_the_first_refund_of_its_payment(world):
    adyen = Rig(world, "adyen")
    adyen.charge()
    adyen.refund_by_hand(6000)
    adyen.deliver()
    for _ in range(20):
        world.run(MINUTE)
    adyen.refund(6000)
    for _ in range(4):
        adyen.run(HOUR)
    assert world.paid() == [6000]


def test_a_refund_noted_as_outside_before_its_request_is_replayed_is_not_sent(world, desk):
    """After a restore, b's request comes back later than a new request for the same payment."""
    rig = Rig(world, "keyless")
    rig.refund_by_hand(6000, reference=derive_key("IZM-1", "refund", "b", "keyless", PAYMENT))
    rig.refund(1000, "a")
    world.run()
    desk.together("send_remainder", amount=1000)
    world.run()
    rig.refund(6000, "b")
    world.run()
    assert world.paid() == [6000, 1000]


@pytest.fixture
def refunded_while_parked(world):
    paytr = Rig(world, "paytr")
    paytr.fail(effect="failed", times=1)
    paytr.cancel()
    world.run()
    paytr.refund_by_hand(45500)
    world.run(DAY)


def test_asking_for_the_wallet_looks_at_the_card_again(world, desk, refunded_while_parked):
    act = desk.ask("refund_to_wallet", consent="by phone")
    world.run()
    assert desk.approve(act).state == "void"
    world.run()
    assert (world.paid(), desk.offers()[0]) == ([45500], "send_remainder")


def test_a_hold_looks_at_the_card_again_and_stays(world, desk, refunded_while_parked):
    desk.ask("hold_for_bank_transfer")
    world.run()
    step = world.step("payment")
    assert (step.attention, step.last_error) == ("bank_transfer", "someone else has refunded it")


def test_a_stand_in_can_be_made_good_after_the_webhook_of_its_replacement(world, desk):
    adyen = Rig(world, "adyen")
    outside = adyen.refund_by_hand(45500)
    adyen.deliver()
    adyen.cancel()
    desk.together("send_remainder", amount=0)
    outside.status = "failed"
    adyen.deliver()
    replacement = adyen.refund_by_hand(45500)
    adyen.deliver()
    desk.together("made_good", reference=replacement.id)
    assert world.status()["state"] != "stuck"


def test_what_a_failed_stand_in_leaves_owed_is_not_promised_again(world, desk):
    stripe = Rig(world, "stripe")
    outside = stripe.refund_by_hand(1000)
    stripe.refund(6000)
    stripe.run()
    desk.together("send_remainder", amount=5000)
    outside.status = "failed"
    stripe.deliver()
    stripe.cancel()
    stripe.run()
    assert world.status()["customer"]["refund_amount"] == 45500
    assert Step.objects.get(attention__gt="").attention == "stand_in_failed"


def test_a_recheck_that_waits_its_turn_still_sees_that_a_stand_in_failed(world, desk):
    rig = Rig(world, "keyless")
    rig.fake.lookup = "amount"
    rig.configure(lookup="amount")
    outside = rig.refund_by_hand(40)
    for name in "ab":
        rig.refund(20, name)
    world.run(MINUTE)
    for step in Step.objects.all():
        desk.together("send_remainder", step.pk, amount=0)
    outside.status = "failed"
    world.skip(40 * DAY)
    world.run()
    assert Step.objects.filter(attention="stand_in_failed").count() == 2


def test_a_withdrawn_refund_whose_stand_in_failed_stays_withdrawn(world, desk):
    stripe = Rig(world, "stripe")
    outside = stripe.refund_by_hand(45500)
    stripe.cancel()
    stripe.run()
    desk.together("send_remainder", amount=0)
    outside.status = "failed"
    stripe.run()
    desk.together("withdraw", "all", sagas=[stripe.step.saga_id])
    stripe.run(2 * DAY)
    assert (world.status()["state"], stripe.step.attention) == ("withdrawn", "")


@pytest.mark.parametrize("heard", ["before the transfer", "after it"])
def test_a_closed_card_fails_the_stand_in_as_well_as_our_remainder(world, desk, heard):
    stripe = Rig(world, "stripe")
    outside = stripe.refund_by_hand(5500)
    stripe.cancel()
    stripe.run()
    desk.together("send_remainder", amount=40000)
    stripe.fail(effect="failed")
    stripe.run()
    outside.status = "failed"
    if heard == "before the transfer":
        stripe.deliver()
    desk.ask("hold_for_bank_transfer")
    desk.together("record_bank_transfer", reference="TR-1")
    stripe.deliver()
    assert world.status()["customer"]["refund_status"] == "promised"
    assert desk.together("made_good", reference="TR-2").facts["amount"] == 5500
    status = world.status()
    assert (status["state"], status["customer"]["refund_status"]) == ("completed", "paid")


def test_making_one_refund_good_does_not_cover_another(world, desk):
    stripe = Rig(world, "stripe")
    outside = stripe.refund_by_hand(3000)
    stripe.refund(1000, "a")
    stripe.refund(6000, "b")
    stripe.run()
    first, second = Step.objects.order_by("pk")
    desk.together("send_remainder", first.pk, amount=0)
    desk.together("send_remainder", second.pk, amount=4000)
    outside.status = "failed"
    stripe.deliver()
    desk.together("made_good", first.pk, reference="TR-1")
    stripe.run()
    assert sum(Position.of(step).shortfall for step in Step.objects.all()) == 2000


def test_a_stand_in_that_someone_has_already_replaced_is_not_owed_again(world, desk):
    rig = Rig(world, "keyless")
    outside = rig.refund_by_hand(5500)
    rig.cancel()
    rig.run()
    desk.together("send_remainder", amount=40000)
    rig.run()
    outside.status = "failed"
    rig.refund_by_hand(5500)
    rig.run(2 * DAY)
    assert world.status()["state"] == "completed"


def test_the_audit_finds_a_promise_that_a_failed_refund_had_lowered(world, desk):
    stripe = Rig(world, "stripe")
    stripe.refund(500)
    stripe.run()
    outside = stripe.refund_by_hand(5000)
    stripe.run()
    stripe.cancel()
    desk.together("send_remainder", amount=40000)
    stripe.run()
    outside.status = "failed"
    stripe.run()
    [breach] = breaches()
    assert "is 5000 short" in breach

    desk.together("withdraw", "one", sagas=[world.step("order").saga_id])
    stripe.cancel(label="anew")
    stripe.run()
    assert world.paid() == [500, 40000, 5000]
