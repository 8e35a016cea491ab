"""What every adapter must do. Subclass `Conformance` and `Storm`, and name the provider's fake."""

import pytest

from ops_portal.sandbox import storm
from refunds.models import OutsideRefund, Repayment
from sagas.models import Attempt, Saga
from tests.providers.rig import Rig
from tests.world import DAY, HOUR, MINUTE

GARBLED = [{"status": 200, "body": "<html>Maintenance</html>"}, {"status": 200, "body": {}}]
LOST_REPLIES = [{"hang_up": True}, {"status": 502}, {"delay": 600}, *GARBLED]


class AgainstFake:
    # Makes a sandbox endpoint. One with `collect_webhooks` has its webhooks delivered.
    fake = None

    @pytest.fixture
    def rig(self, world):
        endpoint = world.sandbox.endpoints["tested"] = self.fake()
        world.configure(providers={"tested": endpoint.settings("http://sandbox.invalid/tested")})
        return Rig(world, "tested")


class Conformance(AgainstFake):
    @pytest.fixture
    def with_lookup(self, rig):
        if rig.adapter.capabilities().lookup == "none":
            pytest.skip("the provider has no lookup")

    def test_equal_refunds_are_each_paid_once_and_told_apart(self, world, rig):
        for request_id in "abc":
            rig.refund(1999, request_id)
        rig.run(10)
        assert world.status()["customer"]["refund_status"] == "paid"
        rig.run(2 * DAY)
        assert world.paid() == [1999] * 3
        ids = {each["provider_refund_id"] for each in world.status()["refunds"]}
        assert len(ids - {None}) == 3
        assert not OutsideRefund.objects.exists()

    @pytest.mark.parametrize("loss", LOST_REPLIES, ids=str)
    def test_a_lost_reply_is_not_paid_again(self, world, rig, loss):
        rig.fail(effect="done", times=1, **loss)
        rig.refund(6000)
        world.run(HOUR)
        rig.run()
        assert (world.paid(), rig.standing) == ([6000], ("done", ""))

    def test_a_crash_during_the_send_is_not_paid_again(self, world, rig):
        rig.fail(effect="done", delay=8, times=1)
        rig.refund(6000)
        world.run(3)
        assert rig.step.calling == "send"
        world.crash()
        rig.run(HOUR)
        assert (world.paid(), rig.standing) == ([6000], ("done", ""))

    def test_a_send_that_lands_late_is_not_paid_again(self, world, rig):
        rig.fail(effect="done", lands_after=4 * MINUTE, hang_up=True, times=1)
        rig.cancel()
        rig.run(HOUR)
        assert (world.paid(), rig.standing) == ([45500], ("done", ""))

    @pytest.mark.parametrize("fault", [{"status": 503}, {"status": 429}, *GARBLED], ids=str)
    def test_a_passing_fault_needs_nobody(self, world, rig, fault):
        rig.fail(times=1, **fault)
        rig.cancel()
        rig.run(HOUR)
        assert (world.paid(), rig.standing) == ([45500], ("done", ""))

    def test_retry_after_is_kept(self, world, rig):
        rig.fail(status=429, headers={"Retry-After": "600"}, times=1)
        rig.refund(6000)
        rig.run(9 * MINUTE)
        assert (rig.sends, rig.standing) == (1, ("pending", ""))
        rig.run(2 * MINUTE)
        assert world.paid() == [6000]

    def test_rejected_credentials_go_to_a_person(self, world, rig):
        rig.fail(status=401)
        rig.refund(6000)
        rig.run(HOUR)
        assert (rig.sends, rig.standing) == (1, ("pending", "setup"))

    def test_a_refund_that_fails_is_never_shown_as_paid(self, world, rig):
        rig.fail(effect="failed")
        rig.refund(6000)
        rig.run(HOUR)
        assert (world.paid(), rig.sends, world.status()["state"]) == ([], 1, "stuck")
        assert not Repayment.objects.filter(paid_at__isnull=False).exists()

    def test_someone_elses_refund_stops_ours(self, world, rig):
        rig.cancel()
        rig.refund_by_hand(3000)
        rig.deliver()
        rig.run(HOUR)
        assert (world.paid(), rig.standing) == ([3000], ("pending", "outside_refund"))
        assert [each.amount for each in OutsideRefund.objects.all()] == [3000]

    def test_declared_refunds_do_not(self, world, rig):
        rig.cancel(already_refunded=500)
        for _ in range(5):
            rig.refund_by_hand(100)
        rig.deliver()
        rig.run()
        assert (world.paid(), rig.standing) == ([100] * 5 + [45000], ("done", ""))

    @pytest.mark.usefixtures("with_lookup")
    def test_a_refund_from_before_a_restore_is_found_on_any_page(self, world, rig):
        rig.cancel(already_refunded=600)
        for amount in (100, 100, 100, 44900, 100, 100, 100):
            rig.refund_by_hand(amount, reference=rig.step.key if amount > 100 else None)
        world.run()
        assert (rig.sends, rig.standing) == (0, ("done", ""))

    @pytest.mark.usefixtures("with_lookup")
    @pytest.mark.parametrize("fault", [{"status": 500}, {"status": 404}, *GARBLED], ids=str)
    def test_a_failed_lookup_lets_no_send_through(self, world, rig, fault):
        rig.fail("look", times=3, **fault)
        rig.refund(6000)
        rig.run(MINUTE)
        assert rig.sends == 0
        rig.run(HOUR)
        assert world.paid() == [6000]


class Storm(AgainstFake):
    def test_the_storm_pays_everybody_once(self, world, rig):
        world.grain = 2
        # Only the refunds matter here, so the other services are left out.
        others = ("order", "restaurant", "courier", "campaign")
        world.configure(services={name: {"enabled": False} for name in others})
        rig.configure(rate=1000, max_in_flight=storm.ORDERS)
        orders = storm.orders(world.sandbox, [rig.name], seed=5)
        storm.break_things(world.sandbox, [rig.name], rig.adapter.timeout)
        world.cancel_all(orders)
        for seconds in (4, 30, 5 * MINUTE, 25 * MINUTE):
            rig.run(seconds)
            world.grain *= 3
        world.sandbox.faults.clear()
        rig.run(HOUR)
        assert Attempt.objects.filter(call="send", verdict="unknown").count() > 80
        assert storm.tally(world.sandbox, orders) == {"once": 214, "twice": 0, "not yet": 0}
        assert not Saga.objects.open().exists()
