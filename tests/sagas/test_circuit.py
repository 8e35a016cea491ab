import pytest

from ops_portal.sandbox import storm
from sagas import store
from sagas.circuit import Failure, outage_start
from sagas.config import Circuit
from sagas.models import Attempt, Saga, Service, Step
from tests.world import HOUR, MINUTE, cancellation


def is_open(name):
    return Service.objects.get(name=name).circuit_is_open


def cancel_many(world, count, provider="keyed", prefix=""):
    world.cancel_all([cancellation(f"{prefix}{number}", provider) for number in range(count)])


def test_only_an_unbroken_run_opens_it():
    def opens(numbers, saga=lambda number: None):
        failures = [Failure(number, 1.0, saga(number)) for number in numbers]
        return outage_start(failures, Circuit(failures=3)) is not None

    assert opens([1, 3, 4, 5])
    assert not opens([1, 2, 4, 5, 7])
    assert opens([1, 2, 3], saga=lambda number: number)
    assert not opens([1, 2, 3, 4], saga=lambda number: 7)


def test_timeouts_that_end_together_do_not_open_it(world):
    for number in range(0, 40, 2):
        world.fail("courier", subject=str(number), delay=HOUR, times=1)
    cancel_many(world, 40)
    world.run(15)
    assert Attempt.objects.filter(error="timeout").count() == 20
    assert not is_open("courier")


def test_refusals_do_not_open_it(world):
    world.fail("courier", status=422)
    cancel_many(world, 20)
    world.run()
    assert not is_open("courier")


@pytest.mark.parametrize(
    ("provider", "fault", "lasts", "plain_calls_each"),
    [
        # Retries that double from 30 s to 15 min make 17 calls in three hours, 5 in ten minutes.
        ("keyed", {"status": 503}, 3 * HOUR, 17),
        ("keyless", {"delay": HOUR}, 3 * HOUR, 17),
        ("keyless", {"call": "send", "status": 503}, 3 * HOUR, 17),
        ("keyed", {"status": 401}, 10 * MINUTE, 5),
        ("keyed", {"call": "send", "status": 401}, 10 * MINUTE, 5),
    ],
    ids=str,
)
def test_an_outage_heals_by_itself_and_spares_the_provider(
    world, provider, fault, lasts, plain_calls_each
):
    world.grain = 1
    orders = storm.orders(world.sandbox, [provider], seed=0)
    outage = world.fail(provider, times=10**6, **fault)
    world.cancel_all(orders)
    world.run(lasts)
    assert is_open(provider)
    assert 10**6 - outage.times < len(orders) * plain_calls_each / 10
    outage.times = 0
    world.run(20 * MINUTE)
    assert storm.tally(world.sandbox, orders) == {"once": 214, "twice": 0, "not yet": 0}
    assert not Saga.objects.open().exists()


@pytest.mark.parametrize("fault", [{"status": 401}, {"status": 503}], ids=str)
def test_steps_that_the_outage_parked_probe_and_resume(world, fault):
    world.configure(retry={"max_attempts": 1})
    world.fail("courier", subject="before", status=400, times=1)
    world.cancel("before")
    world.cancel("fine")
    world.run()
    outage = world.fail("courier", **fault)
    cancel_many(world, 12)
    world.run(10 * MINUTE)
    outage.times = 0
    world.run(10 * MINUTE)
    assert [saga.subject for saga in Saga.objects.open()] == ["before"]


def test_one_bad_order_cannot_hold_it_open(world):
    world.fail("courier", subject="0", status=500)
    world.fail("courier", status=500, times=11)
    cancel_many(world, 12)
    world.run(10 * MINUTE)
    assert [saga.subject for saga in Saga.objects.open()] == ["0"]


def test_a_paused_service_gets_no_call_and_delays_no_other(world):
    world.pause("keyed")
    cancel_many(world, 3)
    world.cancel("other", "keyless")
    world.run(HOUR)
    assert (world.record.calls["keyed", "look"], world.paid("other")) == (0, [45500])
    world.unpause("keyed")
    world.run()
    assert not Saga.objects.open().exists()


def test_calls_in_flight_are_capped_over_all_workers(world):
    world.configure(services={"courier": {"max_in_flight": 4}})
    world.fail("courier", effect="done", delay=2)
    cancel_many(world, 10)
    world.run(1)
    world.crash()  # The first worker's leases still run.
    world.run(1)
    assert world.record.calls["courier", "release"] == 4
    world.run(MINUTE)
    assert not Saga.objects.open().exists()


def test_calls_a_second_are_capped(world):
    world.configure(services={"courier": {"rate": 5}})
    cancel_many(world, 30)
    world.run(3)
    assert 14 <= Step.objects.filter(name="courier", state="done").count() <= 15


def test_under_a_rate_limit_each_lookup_is_followed_by_its_send(world):
    world.grain = 1
    world.configure(providers={"keyed": {"rate": 1}})
    cancel_many(world, 70)
    world.run(200)
    assert (world.record.calls["keyed", "look"], world.record.calls["keyed", "send"]) == (70, 70)


def test_a_lookup_for_a_parked_step_can_be_the_probe(world):
    world.configure(providers={"keyless": {"settle_window": None}}, circuit={"failures": 3})
    world.fail("keyless", call="send", effect="done", lands_after=1000, status=504, times=1)
    world.cancel(provider="keyless")
    world.run(MINUTE)
    outage = world.fail("keyless", status=503)
    world.run(20 * MINUTE)
    assert is_open("keyless")
    outage.times = 0
    world.run(20 * MINUTE)
    assert world.status()["state"] == "completed"


def test_a_retry_by_hand_probes_at_once(world):
    outage = world.fail("courier", status=503)
    cancel_many(world, 12)
    world.run(10)
    outage.times = 0
    store.retry(list(Step.objects.filter(name="courier")), world.now)
    world.run(1)
    assert not Saga.objects.open().exists()


def test_an_old_refund_that_cannot_be_looked_up_opens_nothing_and_is_let_go(world):
    world.configure(providers={"keyed": {"recheck_after": [HOUR, 10 * HOUR]}})
    world.cancel()
    world.run()
    world.fail("keyed", call="look", status=500)
    world.run(20 * HOUR)
    assert (is_open("keyed"), world.step("payment").wake_at) == (False, None)
