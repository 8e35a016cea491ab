from itertools import pairwise

import pytest

from refunds.cancellation import CANCELLATION, StopKitchen
from sagas.models import Step
from tests.world import DAY, HOUR, MINUTE, cancellation


def waits(step):
    attempts = list(step.history.order_by("pk"))
    return [(b.started_at - a.recorded_at).total_seconds() for a, b in pairwise(attempts)]


def test_eight_attempts_back_off_from_30_seconds_to_15_minutes(world):
    world.fail("courier", status=503, body={"message": "database is down"})
    world.cancel()
    world.run(DAY)
    step = world.step("courier")
    for wait, full in zip(waits(step), [30, 60, 120, 240, 480, 900, 900], strict=True):
        assert 0.75 * full <= wait <= full + 0.1
    assert (step.attention, step.last_error) == ("out_of_attempts", "HTTP 503")
    assert step.history.last().detail == "database is down"


def test_retry_after_is_honoured(world):
    world.fail("courier", status=429, headers={"Retry-After": "2000"}, times=1)
    world.cancel()
    world.run(HOUR)
    assert waits(world.step("courier")) == [pytest.approx(2000, abs=0.1)]


@pytest.mark.parametrize("status", [301, 400, 401, 404])
def test_a_wrong_request_goes_to_a_person_with_no_retry_and_no_compensation(world, status):
    world.fail("campaign", call="restore", status=status)
    world.cancel()
    world.run(HOUR)
    assert world.step("campaign").attention == "setup"
    assert (
        world.record.calls["campaign", "restore"],
        world.record.calls["campaign", "voucher"],
    ) == (1, 0)


def test_time_runs_out_while_waiting_too(world):
    world.pause("courier")
    world.cancel()
    world.run(3 * DAY)
    world.unpause("courier")
    world.run()
    assert (world.step("courier").attention, world.step("courier").attempts) == ("out_of_time", 0)


def test_a_reply_is_stored_without_secrets_or_what_the_database_cannot_hold(world):
    world.configure(services={"courier": {"token": "hunter2-token"}})
    body = {"code": "x\0" * 500, "message": "bad token hunter2-token \ud800"}
    world.fail("courier", status=401, body=body)
    world.cancel()
    world.run()
    assert world.step("courier").history.get().detail == "bad token [secret] \ufffd"


@pytest.mark.parametrize("method", ["guarantees", "send", "apply"])
def test_a_bug_parks_its_own_step_and_spoils_no_other(world, monkeypatch, method):
    original = getattr(StopKitchen, method)

    def buggy(self, subject, *args):
        steps = [report.step for report in subject] if method == "apply" else [subject]
        if any(step.body["order_id"] == "2" for step in steps):
            raise ZeroDivisionError
        return original(self, subject, *args)

    monkeypatch.setattr(StopKitchen, method, buggy)
    world.cancel_all([cancellation(str(number)) for number in range(5)])
    world.run(HOUR)
    parked = Step.objects.exclude(state="done").get()
    assert (parked.saga.subject, parked.attention, parked.last_error) == (
        "2",
        "bug",
        "ZeroDivisionError",
    )
    assert world.record.calls["restaurant", "stop"] <= 5


@pytest.mark.parametrize("in_flight", [False, True])
def test_a_step_that_a_deploy_removed_is_parked(world, monkeypatch, in_flight):
    world.cancel()
    if in_flight:
        world.run(0.05)
        world.crash()
    monkeypatch.delitem(CANCELLATION.actions, "courier")
    world.run(10 * MINUTE)
    assert (world.step("courier").attention, world.paid()) == ("bug", [45500])
