import itertools
import json
from dataclasses import replace

import pytest
from django.test import Client

from ops_portal.sandbox.providers.base import Delivery
from refunds.audit import breaches
from refunds.models import OutsideRefund, Repayment
from refunds.webhooks import inbox
from refunds.webhooks.models import Notice
from tests.providers.rig import PAYMENT, Rig
from tests.world import DAY, HOUR, MINUTE


@pytest.fixture(params=["stripe", "adyen"])
def rig(world, request):
    return Rig(world, request.param)


@pytest.fixture
def unaudited(unaudited_world):
    return Rig(unaudited_world, "adyen")


def tell(rig, refund, *statuses):
    rig.deliver(*(rig.webhook(replace(refund, status=status)) for status in statuses))


def accepted(rig, amount=6000, request_id="r1"):
    """A refund that the provider holds as pending."""
    rig.fail(effect="pending", times=1)
    rig.refund(amount, request_id)
    rig.world.run()
    assert rig.standing == ("accepted", "")
    return rig.refunds[-1]


def item(refund, **changes):
    """One of Adyen's events."""
    return {
        "pspReference": refund.id,
        "originalReference": refund.payment_id,
        "merchantAccountCode": "Shop",
        "merchantReference": refund.reference,
        "amount": {"value": refund.amount, "currency": "TRY"},
        "eventCode": "REFUND",
        "success": "true",
    } | changes


# Who is let in


def test_an_altered_or_unsigned_event_changes_nothing(rig):
    headers, body = rig.webhook(replace(accepted(rig), status="succeeded"))
    for delivery in [
        Delivery(headers, body.replace("6000", "6001")),
        Delivery({}, body.replace("hmacSignature", "other")),
        Delivery({"Stripe-Signature": "t=é,v1=é"}, body.replace('ture": "', 'ture": "é')),
        *(Delivery(headers, junk) for junk in ("", "[]", b"\xff", '{"notificationItems": []}')),
    ]:
        assert rig.post(delivery).status_code == 401
    assert (Notice.objects.count(), rig.step.state) == (0, "accepted")


@pytest.mark.parametrize("secret", [None, ""])
def test_without_a_secret_no_event_is_accepted(rig, secret, monkeypatch):
    rig.configure(webhook_secret=secret)
    monkeypatch.setattr("ops_portal.sandbox.providers.stripe.WEBHOOK_SECRET", "")
    monkeypatch.setattr("ops_portal.sandbox.providers.adyen.HMAC_KEY", "")
    assert rig.post(rig.webhook(rig.refund_by_hand(1))).status_code == 401


def test_other_providers_and_methods(world):
    names = ("keyed", "iyzico", "paytr", "nobody")
    assert [Client().post(f"/webhooks/{n}").status_code for n in names] == [401, 401, 401, 404]
    assert Client().get("/webhooks/stripe").status_code == 405


def test_stripes_signature_expires_and_may_be_one_of_several(world, stripe):
    headers, body = stripe.webhook(stripe.refund_by_hand(1))
    rotated = {"Stripe-Signature": headers["Stripe-Signature"].replace(",", ",v1=00,v0=11,")}
    stripe.deliver(Delivery(rotated, body))
    world.run(301)
    assert stripe.post(Delivery(headers, body)).status_code == 401


def test_adyens_previous_key_is_still_good(adyen):
    old = adyen.adapter.webhook_secret.get_secret_value()
    adyen.configure(webhook_secret="AB" * 32, previous_webhook_secret=old)
    tell(adyen, accepted(adyen), "succeeded")
    assert adyen.standing == ("done", "")


def test_every_item_of_adyens_must_be_signed(adyen):
    refund = accepted(adyen)
    body = json.loads(adyen.fake.sign(item(refund)).body)
    body["notificationItems"].append({"NotificationRequestItem": item(refund, success="false")})
    assert adyen.post(Delivery({}, json.dumps(body))).status_code == 401


def test_events_that_are_not_ours_are_harmless(world, stripe, adyen):
    refund, now = accepted(adyen), world.now.timestamp()
    for rig in (stripe, adyen):
        rig.deliver(rig.webhook(rig.refund_by_hand(1, payment_id="x", reference=refund.reference)))
    for body in ('{"data": {"object": {"object": "charge"}}}', "{}", "not json"):
        stripe.deliver(stripe.fake.sign(body, now))
    odd = [
        item(refund, eventCode="AUTHORISATION"),
        item(refund, eventCode="REFUND_FAILED", success="false"),
        item(refund, amount={"value": 10**30, "currency": "TRY"}),
        item(refund, amount={"value": 1, "currency": "XXX"}),
        item(refund, pspReference="\0" * 300, originalReference="\0"),
    ]
    assert adyen.post(adyen.fake.sign(*odd)).content == b"[accepted]"
    world.run(8 * DAY)
    assert (adyen.step.state, OutsideRefund.objects.count()) == ("accepted", 0)
    assert set(Notice.objects.values_list("result", "due_at")) == {("unknown_payment", None)}


# Any order, any number of times


@pytest.mark.parametrize("statuses", [("pending", "succeeded"), ("pending", "succeeded", "failed")])
def test_every_order_gives_one_result(world, rig, statuses):
    for number, order in enumerate(itertools.permutations(statuses)):
        refund = accepted(rig, request_id=str(number))
        tell(rig, refund, *order, *order)
        [repayment] = Repayment.objects.filter(refund__step=rig.step)
        if "failed" in statuses:
            assert (rig.step.state, bool(rig.step.attention)) == ("failed", True)
        else:
            assert (rig.standing, repayment.failed_at) == (("done", ""), None)
    assert not OutsideRefund.objects.exists()


@pytest.mark.parametrize("reply", [{}, {"hang_up": True}], ids=["reply comes", "reply is lost"])
def test_an_event_before_our_own_reply_makes_one_record(world, rig, reply):
    rig.fail(effect="done", delay=5, **reply)
    rig.refund(6000)
    world.run(2)
    rig.deliver()
    assert (rig.step.calling, Notice.objects.get().result) == ("send", "waiting")
    world.run(10)
    assert (rig.standing, rig.sends, Repayment.objects.count()) == (("done", ""), 1, 1)
    assert (Notice.objects.get().due_at, OutsideRefund.objects.count()) == (None, 0)


def test_a_late_failure_reopens_only_its_own_refund(world, rig):
    rig.refund(6000, "a")
    rig.refund(6000, "b")
    rig.run()
    world.run(5 * DAY)
    promised_at, first = world.status()["customer"]["promised_at"], rig.refunds[0]
    first.status = "failed"
    rig.deliver()
    tell(rig, first, "succeeded")
    status = world.status()
    assert [each["status"] for each in status["refunds"]] == ["promised", "paid"]
    assert (status["state"], status["customer"]["promised_at"]) == ("stuck", promised_at)


def test_adyen_can_reverse_a_refund(adyen):
    refund = accepted(adyen)
    adyen.deliver(adyen.fake.sign(item(refund)))
    adyen.deliver(adyen.fake.sign(item(refund, eventCode="REFUNDED_REVERSED")))
    assert adyen.standing == ("failed", "reversed")


def test_adyens_unsigned_reason_cannot_send_money_to_the_wallet(world, adyen):
    adyen.fail(effect="failed")
    adyen.cancel(wallet_consent=True)
    world.run()
    adyen.deliver(adyen.fake.sign(item(adyen.refunds[0], success="false", reason="cannot_receive")))
    world.run()
    assert (world.paid(), adyen.standing) == ([], ("failed", "refused"))


def test_the_banks_reference_may_come_later(world, stripe):
    stripe.refund(6000)
    stripe.run()
    card = {"destination_details": {"card": {"reference": "74240"}}}
    event = {"data": {"object": stripe.fake.show(stripe.refunds[0]) | card}}
    stripe.deliver(stripe.fake.sign(json.dumps(event), world.now.timestamp()))
    assert Repayment.objects.get().bank_reference == "74240"


def test_an_event_that_cannot_be_applied_is_acknowledged_and_kept(world, adyen, monkeypatch):
    refund = accepted(adyen)
    with monkeypatch.context() as broken:
        broken.setattr(inbox, "apply", lambda *_: 1 / 0)
        tell(adyen, refund, "succeeded")
    assert adyen.step.state == "accepted"
    world.run()
    assert adyen.standing == ("done", "")


def test_someone_elses_refund_that_fails_stops_counting(rig):
    accepted(rig)
    tell(rig, rig.refund_by_hand(3000), "succeeded", "failed", "pending")
    assert list(OutsideRefund.objects.values_list("amount", "failed")) == [(3000, True)]


# After a person has stepped in


def test_an_earlier_attempts_failure_does_not_fail_the_next(world, rig, staff):
    rig.fail(effect="failed", times=1)
    rig.refund(6000)
    rig.run()
    rig.act(staff, "send_again")
    rig.run()
    first, _ = rig.refunds
    Notice.objects.all().delete()  # Pruned, so that nothing is dropped as a mere duplicate.
    tell(rig, first, "succeeded", "failed")
    tell(rig, replace(first, id="never_seen"), "failed", "succeeded")
    assert (world.paid(), rig.standing) == ([6000], ("done", ""))
    assert not OutsideRefund.objects.filter(failed=False).exists()


def test_a_failure_after_a_lost_reply_spends_the_key(world, rig, staff):
    rig.fail(effect="failed", hang_up=True, times=1)
    rig.refund(6000)
    rig.run()
    assert rig.standing == ("unknown", "refused_after_unknown")
    rig.act(staff, "send_again")
    rig.run()
    assert (world.paid(), rig.standing) == ([6000], ("done", ""))


def test_a_refund_that_a_person_vouched_for_can_still_fail(world, adyen, staff):
    world.configure(retry={"max_attempts": 1})
    adyen.fail(effect="done", hang_up=True)
    adyen.refund(6000)
    world.run(MINUTE)
    adyen.act(staff, "hold_by_hand")
    adyen.act(staff, "was_paid", reference="seen in the Customer Area")
    tell(adyen, adyen.refunds[0], "failed")
    assert adyen.standing == ("failed", "reversed")


def test_a_refund_given_up_for_lost_turns_up_in_time(world, adyen, staff):
    adyen.refund(6000)
    world.run(HOUR)
    adyen.act(staff, "send_again")
    adyen.deliver()
    adyen.run()
    assert (world.paid(), adyen.standing) == ([6000], ("done", ""))


@pytest.mark.parametrize("another_way", ["bank transfer", "second send"])
def test_one_that_turns_up_too_late_reaches_the_audit(unaudited, staff, another_way):
    rig = unaudited
    rig.refund(6000)
    rig.world.run(HOUR)
    if another_way == "bank transfer":
        rig.act(staff, "not_paid_hold")
        rig.act(staff, "record_bank_transfer", reference="TR-1")
    else:
        rig.act(staff, "send_again")
        rig.world.run()
    rig.deliver()
    first = rig.refunds[0]
    [breach] = breaches()
    assert breach.startswith(f"payment {PAYMENT}: adyen made refund {first.id} of 6000")
    assert OutsideRefund.objects.get().provider_refund_id == first.id
    tell(rig, first, "failed")
    assert (list(breaches()), OutsideRefund.objects.get().failed) == ([], True)
