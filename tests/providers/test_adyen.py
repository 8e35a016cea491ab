import pytest

from ops_portal.sandbox.providers import FakeAdyen
from refunds.models import OutsideRefund
from tests.providers.rig import Canned, adapter, outcome, request
from tests.world import DAY, HOUR, MINUTE


def test_received_is_not_paid_and_escalates_without_a_webhook(world, adyen):
    adyen.cancel()
    world.run(HOUR)
    assert adyen.standing == ("accepted", "unconfirmed")
    assert world.status()["customer"]["refund_status"] == "promised"
    adyen.deliver()
    assert (world.status()["state"], adyen.sends) == ("completed", 1)


def test_704_is_not_a_refusal(world, adyen):
    adyen.fail(effect="done", status=422, body={"errorCode": "704"}, times=2)
    adyen.refund(6000)
    adyen.run(5 * MINUTE)
    assert (world.paid(), adyen.standing, adyen.sends) == ([6000], ("done", ""), 3)


def test_an_unknown_outcome_that_outlives_its_key_goes_to_a_person(world, adyen):
    world.configure(retry={"give_up_after": 30 * DAY})
    adyen.fail(effect="done", status=502, headers={"Retry-After": str(DAY)})
    adyen.refund(6000)
    world.run(20 * DAY)
    assert (world.paid(), adyen.standing) == ([6000], ("unknown", "unknown"))


def test_an_uncaptured_payment_is_reversed(adyen):
    adyen.charge()
    adyen.cancel(captured=False)
    adyen.run()
    assert ([each.void for each in adyen.refunds], adyen.standing) == ([True], ("done", ""))


@pytest.mark.parametrize(
    ("amount", "standing"), [(45500, ("done", "")), (6000, ("unknown", "outside_refund"))]
)
def test_a_lost_reply_and_a_webhook_without_our_reference(world, adyen, amount, standing):
    """The key is replayed for the id only if that cannot pay on top of someone else's refund."""
    adyen.fake.echoes_reference = False
    adyen.fail(effect="done", hang_up=True, times=1)
    adyen.refund(amount)
    adyen.run()
    adyen.run(5 * MINUTE)
    assert (world.paid(), adyen.standing) == ([amount], standing)


def test_a_dashboard_refund_that_looks_like_our_unknown_one(adyen, staff):
    adyen.charge()
    adyen.fail(hang_up=True, times=1)
    adyen.cancel()
    adyen.run()
    adyen.refund_by_hand(45500)
    for _ in range(3):
        adyen.run(2 * MINUTE)
    assert (adyen.world.paid(), adyen.standing) == ([45500], ("failed", "outside_refund"))
    adyen.act(staff, "send_remainder", amount=0)
    assert adyen.world.status()["state"] == "completed"


def test_a_dashboard_refund_stops_a_parked_refund_from_being_retried(world, adyen, staff):
    adyen.fail(status=401, times=1)
    adyen.cancel()
    adyen.run()
    adyen.refund_by_hand(3000)
    adyen.run()
    assert adyen.standing == ("pending", "outside_refund")
    adyen.act(staff, "send_remainder", amount=42500)
    adyen.run()
    assert (world.paid(), adyen.standing) == ([3000, 42500], ("done", ""))


def test_a_notice_waits_for_its_payment_to_become_ours(world, adyen):
    adyen.refund_by_hand(3000)
    adyen.run(MINUTE)
    adyen.cancel(already_refunded=3000)
    adyen.run(HOUR)
    assert [each.amount for each in OutsideRefund.objects.all()] == [3000]
    assert adyen.standing == ("done", "")


@pytest.mark.parametrize(
    ("status", "code", "transient", "verdict"),
    [
        (409, "704", "true", "unknown"),
        (422, "167", "", "refused"),
        (422, "000", "true", "not_done"),
        (403, "901", "", "broken"),
        (500, "905", "", "unknown"),
        (503, "703", "true", "unknown"),
    ],
)
def test_errors(status, code, transient, verdict):
    http = Canned({"errorCode": code}, status=status, headers={"transient-error": transient})
    assert outcome(adapter(FakeAdyen()).refund(request(), http)).verdict == verdict
