import pytest
from django.core.exceptions import PermissionDenied

from refunds.acts import workflow
from refunds.acts.base import registry
from refunds.models import Cancellation, Payment
from refunds.operations import suggestion
from sagas.models import Step
from sagas.store import NotAllowed
from tests.finance.desk import Desk as FinanceDesk
from tests.refunds.test_paying_once import CLOSED_CARD, looks_by, refund_in_dashboard
from tests.world import DAY, HOUR, MINUTE, cancellation, partial_refund


def test_retry_gives_fresh_attempts_and_still_pays_once(world, desk):
    world.configure(retry={"max_attempts": 1})
    world.fail("keyless", call="send", effect="done", lands_after=200, status=503, times=1)
    world.cancel(provider="keyless")
    world.run()
    assert desk.offers() == ["retry", "check", "was_paid"]
    desk.ask("retry")
    world.run(HOUR)
    assert (world.paid(), world.status()["state"]) == ([45500], "completed")


def test_a_double_click_acts_once_and_a_stale_form_says_what_changed(world, desk):
    world.fail("keyed", call="send", status=401, times=1)
    world.cancel()
    world.run()
    mine, theirs = desk.form("retry"), desk.form("retry")
    assert workflow.submit(**mine) == workflow.submit(**mine)
    with pytest.raises(workflow.Stale) as stale:
        workflow.submit(**theirs)
    assert stale.value.changes == {"attention": ("setup", "")}


def test_nobody_approves_their_own_request_and_roles_are_checked(world, desk, staff):
    world.fail("keyed", **CLOSED_CARD)
    world.cancel()
    world.run()
    with pytest.raises(PermissionDenied):
        workflow.submit(**desk.form("was_paid", reference="x") | {"user": staff("Support")})
    desk.ops.is_superuser = True
    act = desk.ask("was_paid", reference="re_9")
    with pytest.raises(NotAllowed):
        workflow.decide(act.pk, user=desk.ops, approve=True)
    with pytest.raises(PermissionDenied):
        workflow.decide(act.pk, user=staff("Ops", name="colleague"), approve=True)
    assert world.status()["state"] == "stuck"
    desk.approve(act)
    assert world.status()["refunds"][0]["provider_refund_id"] == "re_9"
    assert world.status()["state"] == "completed"
    with pytest.raises(NotAllowed):
        desk.approve(act)


def test_an_approval_is_void_once_the_refund_turns_up(world, desk):
    world.configure(providers={"keyless": {"settle_window": None}})
    world.fail("keyless", call="send", effect="done", lands_after=HOUR, status=503, times=1)
    world.cancel(provider="keyless")
    world.run(10 * MINUTE)
    act = desk.ask("send_again")
    world.run(2 * HOUR)
    assert desk.approve(act).state == "void"
    world.run(HOUR)
    assert world.paid() == [45500]


def test_an_unknown_refund_is_sent_again_on_two_peoples_word_after_the_settle_window(world, desk):
    looks_by(world, "keyless", "none")
    world.fail("keyless", status=503, times=1)
    world.cancel(provider="keyless")
    world.run()
    assert desk.offers() == ["was_paid"]
    assert suggestion(world.step("payment"), [registry["was_paid"]]) is None
    world.run(6 * MINUTE)
    assert desk.offers() == ["was_paid", "send_again", "not_paid_hold"]
    desk.together("send_again")
    world.run()
    assert world.paid() == [45500]


def test_a_bounced_refund_is_sent_again_under_a_new_key_with_the_same_reference(world, desk):
    world.cancel()
    world.run()
    world.record.refunds["pay-IZM-1"][0].status = "failed"
    world.run(2 * DAY)
    desk.together("send_again")
    world.run(40 * DAY)
    assert (world.paid(), world.status()["state"]) == ([45500], "completed")
    assert len({refund.reference for refund in world.record.refunds["pay-IZM-1"]}) == 1


@pytest.mark.parametrize("provider", ["keyed", "keyless"])
def test_after_an_outside_refund_at_most_the_remainder_goes(world, desk, provider):
    world.fail(provider, call="send", status=503, times=2)
    world.cancel(provider=provider, amount=100)
    world.run()
    refund_in_dashboard(world, 30, provider)
    world.run(HOUR)
    assert desk.offers()[0] == "send_remainder"
    for wrong in (71, 69):
        with pytest.raises(NotAllowed):
            desk.ask("send_remainder", amount=wrong)
    desk.together("send_remainder", amount=70)
    world.run(HOUR)
    assert (world.paid(), world.status()["state"]) == ([30, 70], "completed")
    assert world.status()["customer"]["refund_amount"] == 100


@pytest.mark.parametrize(("still_owed", "paid"), [(0, [30]), (20, [30, 20])])
def test_a_person_says_whether_an_outside_refund_was_ours(world, desk, still_owed, paid):
    refund_in_dashboard(world, 30, "keyed")
    world.post("refunds", partial_refund("a", 20, charged=100))
    world.run()
    desk.together("send_remainder", amount=still_owed)
    world.run()
    assert (world.paid(), world.status()["customer"]["refund_status"]) == (paid, "paid")


def test_no_card_refund_follows_a_bank_transfer(world, desk):
    outage = world.fail("keyed", status=429)
    world.cancel_all([cancellation(f"other-{number}") for number in range(12)])
    world.cancel()
    world.run(MINUTE)
    desk.ask("hold_for_bank_transfer")
    outage.times = 0
    desk.ask("retry_all", "all", steps=list(Step.objects.values_list("pk", flat=True)))
    world.run(HOUR)
    assert desk.offers() == ["record_bank_transfer", "release_hold"]
    desk.together("record_bank_transfer", reference="EFT-1")
    world.run(DAY)
    assert (world.paid(), world.paid("other-1")) == ([], [45500])
    assert (world.status()["state"], world.status()["customer"]["refund_status"]) == (
        "completed",
        "paid",
    )


@pytest.mark.parametrize("fault", [{"delay": 8}, {"status": 503}], ids=["in flight", "unknown"])
def test_no_other_way_is_open_while_a_send_may_land(world, desk, fault):
    world.fail("keyed", call="send", **fault)
    world.cancel()
    world.run(2)
    for name in ("hold_for_bank_transfer", "refund_to_wallet", "not_paid_hold", "give_up"):
        with pytest.raises(NotAllowed):
            desk.ask(name, consent="by phone")


def test_the_wallet_by_hand_needs_consent(world, desk):
    world.fail("keyed", **CLOSED_CARD)
    world.cancel()
    world.run()
    with pytest.raises(NotAllowed):
        desk.ask("refund_to_wallet")
    desk.together("refund_to_wallet", consent="by phone at noon")
    assert desk.offers() == []
    world.run()
    assert [refund.provider for refund in world.record.refunds["pay-IZM-1"]] == ["wallet"]


def test_a_stage_by_phone_accrues_once_and_a_correction_adds_the_difference(world, desk):
    world.fail("restaurant", status=503, times=1)
    world.cancel()
    world.run()
    kitchen = world.step("restaurant").pk
    desk.ask("confirm_by_phone", kitchen, stage="ready")
    world.run(HOUR)
    desk.together("correct_stage", kitchen, stage="preparing")
    assert [each["amount"] for each in world.status()["accruals"]] == [42000, -25200]
    assert (world.status()["state"], world.record.calls["restaurant", "stop"]) == ("completed", 1)


def test_giving_up_compensates_unless_that_could_count_twice(world, desk):
    world.fail("courier", status=503)
    world.fail("campaign", status=503)
    world.cancel()
    world.run()
    assert "give_up" not in desk.offers("campaign")
    desk.ask("give_up", world.step("courier").pk)
    world.run()
    assert world.status()["accruals"][-1]["amount"] == 3500


@pytest.mark.parametrize(("name", "held"), [("order_is_cancelled", False), ("order_stands", True)])
def test_two_people_settle_an_order_that_would_not_cancel(world, desk, name, held):
    world.fail("order", status=422)
    world.cancel()
    world.run()
    desk.together(name, world.step("hold_accruals").pk)
    assert (Cancellation.objects.get().accruals_held, world.status()["state"]) == (
        held,
        "completed",
    )


def test_staff_refund_part_of_a_known_order(world, desk):
    world.post("refunds", partial_refund("a", 60, charged=100))
    payment = Payment.objects.get().pk
    with pytest.raises(NotAllowed):
        desk.ask("refund_part", payment, amount=41)
    desk.together("refund_part", payment, amount=15)
    desk.together("refund_part", payment, amount=15)
    world.run()
    assert sorted(world.paid()) == [15, 15, 60]


def test_refunds_past_a_limit_are_promised_and_wait_for_an_approver(world, desk):
    world.configure(refunds={"hold_above": {"TRY": 100}, "hourly_limit": {"TRY": 250}})
    split = [{"provider": "keyed", "payment_id": name, "amount": 60} for name in "xy"]
    amounts = {"a": 100, "big": 101, "b": 100, "late": 51, "c": 50}
    world.cancel_all([cancellation(name, amount=amount) for name, amount in amounts.items()])
    world.cancel("split", payments=split)
    world.cancel("euros", amount=9999, currency="EUR")
    world.run(HOUR + 1)
    world.cancel("next hour", amount=100)
    world.run()
    orders = [*amounts, "euros", "next hour"]
    assert [name for name in orders if not world.paid(name)] == ["big", "late"]
    assert world.record.paid("x") == []
    assert "restaurant/stop" in world.record.done("big")

    form = desk.form("release_all", "all", steps=list(Step.objects.values_list("pk", flat=True)))
    with pytest.raises(PermissionDenied):
        workflow.submit(**form)
    workflow.submit(**form | {"user": desk.approver})
    world.run()
    assert (world.paid("big"), world.record.paid("x")) == ([101], [60])


@pytest.mark.parametrize("resume", ["send_again", "not_paid_hold"])
def test_a_failed_refund_is_not_taken_for_paid_when_its_reply_is_replayed(world, desk, resume):
    world.fail("keyed", call="send", effect="done", hang_up=True, times=2)
    world.cancel()
    world.run(35)
    world.record.refunds["pay-IZM-1"][0].status = "failed"
    world.run(HOUR)
    desk.together(resume)
    if resume == "not_paid_hold":
        desk.together("release_hold")
    world.run()
    assert (world.paid(), world.status()["state"]) == ([45500], "completed")


def test_a_reply_about_a_refund_known_to_have_failed_is_a_refusal(world, desk):
    world.configure(providers={"keyed": {"recheck_after": [MINUTE]}})
    world.cancel()
    world.run()
    world.record.refunds["pay-IZM-1"][0].status = "failed"
    world.run(HOUR)
    Step.objects.update(key_spent=False)
    desk.together("send_again")
    world.run()
    assert world.status()["customer"]["refund_status"] == "promised"


def test_a_refund_that_a_person_made_at_the_provider_is_recognised_later(world, desk):
    world.fail("keyless", **CLOSED_CARD)
    world.cancel(provider="keyless")
    world.run()
    by_hand = refund_in_dashboard(world, 45500)
    desk.together("was_paid", reference="seen in the panel")
    world.run(2 * DAY)
    assert world.status()["refunds"][0]["provider_refund_id"] == by_hand.id


def test_with_no_lookup_a_known_outside_refund_still_stops_each_send(world, desk):
    looks_by(world, "keyed", "none")
    world.fail("keyed", times=1, **CLOSED_CARD)
    world.post("refunds", partial_refund("a", 20, charged=100))
    world.run()
    desk.ask("hold_for_bank_transfer")
    Payment.objects.get().outside_refunds.create(amount=20, found_at=world.now)
    desk.together("release_hold")
    world.post("refunds", partial_refund("b", 20, charged=100))
    world.run()
    assert [step["needs_person"] for step in world.status()["steps"]] == ["outside_refund"] * 2
    assert world.paid() == []


def test_a_refund_that_a_circuit_could_resume_is_held_before_it_is_made_by_hand(world, desk):
    looks_by(world, "keyless", "none")
    outage = world.fail("keyless", status=401)
    world.cancel_all([cancellation(f"other-{number}", "keyless") for number in range(12)])
    world.cancel(provider="keyless")
    world.run()
    assert "was_paid" not in desk.offers()
    desk.ask("hold_by_hand")
    assert desk.offers() == ["was_paid", "send_again"]
    outage.times = 0
    world.run(HOUR)
    assert (world.paid(), world.paid("other-1")) == ([], [45500])


@pytest.mark.parametrize("status", [429, 401, 503])
def test_a_transfer_is_held_before_it_is_made_by_hand(world, staff, status):
    desk = FinanceDesk(world, staff)
    for number in range(12):
        desk.accrue(f"o-{number}", restaurant_id=f"r-{number}", food_total=100 * (number + 1))
    outage = world.fail("payouts", status=status)
    desk.pay(desk.close())
    step = Step.objects.filter(name="transfer", attempts__gt=0).latest("pk")
    with pytest.raises(NotAllowed):
        desk.ask("was_done", step.pk, reference="EFT-1")
    desk.ask("hold_by_hand", step.pk)
    desk.ask("was_done", step.pk, reference="EFT-1")
    outage.times = 0
    world.run(HOUR)
    assert len(desk.transfers()) == 11
    assert step.body["amount"] not in desk.transfers()
