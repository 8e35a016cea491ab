"""Two hosts on PostgreSQL, while processes die or freeze and the database crashes or goes back.

Times to resume are printed after the run. They are asserted only loosely, since a busy machine
stretches them: `PATIENCE` still tells recovery by design from django-q2's own minute.
"""

import contextlib
import os
import signal
import time
from bisect import bisect_left
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from sagas.store.claiming import LEASE
from sagas.supervisor import STALLED_AFTER
from tests.chaos.fleet import MAX_IN_FLIGHT, RATE
from tests.chaos.traps import Blow, Moment
from tests.site import eventually
from tests.world import partial_refund

PATIENCE = 45


def send(signum, pids):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):  # Its supervisor was quicker.
            os.kill(pid, signum)


def of_every_host(fleet, role):
    return [pid for host in fleet.hosts for pid in host.pids(role)]


def get_busy(fleet, name):
    fleet.sandbox.latency = 0.5
    orders = fleet.cancel_many(name, 30)
    fleet.await_sends(orders)
    fleet.sandbox.latency = 0
    return orders


@pytest.fixture
def assert_resumes(fleet, record_property):
    def check(name, interrupted):
        # Some wounds only show when the supervisor gives up on the cluster, so watch past that.
        wait = fleet.longest_wait(name, STALLED_AFTER + 2)
        fleet.assert_each_done_once(interrupted)
        record_property("longest wait for a refund, in seconds", wait)
        assert wait < PATIENCE

    return check


@pytest.mark.parametrize("role", ["worker", "pusher", "monitor", "sentinel", "main"])
def test_work_resumes_when_a_process_is_killed_on_every_host(fleet, assert_resumes, role):
    orders = get_busy(fleet, role)
    send(signal.SIGKILL, of_every_host(fleet, role))
    assert_resumes(role, orders)


def test_work_resumes_when_idle_workers_die_holding_the_queue_lock(fleet, assert_resumes):
    first_clusters = of_every_host(fleet, "main")
    pushers, workers = of_every_host(fleet, "pusher"), of_every_host(fleet, "worker")
    send(signal.SIGSTOP, pushers)
    time.sleep(3)  # The tasks already queued run out.
    send(signal.SIGKILL, workers)
    send(signal.SIGCONT, pushers)
    assert_resumes("idle", [])
    assert of_every_host(fleet, "main") != first_clusters


def test_a_killed_supervisor_leaves_no_orphan_and_the_other_host_carries_on(fleet, assert_resumes):
    orders = get_busy(fleet, "supervisor")
    fleet.hosts[0].supervisor.kill()
    assert_resumes("supervisor", orders)
    eventually(fleet.hosts[0].is_gone)


def history(fleet, order_id):
    return fleet.query(
        "SELECT call, verdict FROM sagas_attempt JOIN sagas_step ON sagas_step.id = step_id"
        " WHERE NOT late AND body ->> 'payment_id' = %s ORDER BY sagas_attempt.id",
        f"pay-{order_id}",
    )


def let_it_have_its_say(fleet, pid):
    """Waits until a thawed worker has made two rounds, or has been replaced."""

    def last_seen():
        return fleet.query("SELECT seen_at FROM sagas_worker WHERE name LIKE %s", f"%:{pid}")

    def is_replaced():
        return pid not in [pid for host in fleet.hosts for pid in host.pids("worker")[-2:]]

    for _ in range(2):
        eventually(lambda before=last_seen(): last_seen() != before or is_replaced())  # noqa: B008


@pytest.mark.parametrize(
    ("moment", "blow"),
    [
        (Moment.BEFORE, Blow.FREEZE_PROCESS),
        (Moment.AFTER, Blow.FREEZE_PROCESS),
        (Moment.WRITE, Blow.FREEZE_PROCESS),
        (Moment.CLAIM, Blow.FREEZE_HOST),
    ],
)
def test_a_frozen_worker_holds_nobody_up_and_changes_nothing_when_it_wakes(
    fleet, record_property, moment, blow
):
    if moment == Moment.AFTER:
        fleet.fail("keyless", call="send", status=429, times=1)  # Stale news that invites a send.
    fleet.set_trap("payment", moment, blow)
    [order_id] = fleet.cancel_many(f"frozen-{moment}", 1, ["keyless"])
    host, pid = fleet.await_trap()
    wait = fleet.longest_wait(order_id, 1)
    fleet.assert_each_done_once([order_id])
    settled = history(fleet, order_id)

    host.signal(signal.SIGCONT)
    let_it_have_its_say(fleet, pid)
    assert history(fleet, order_id) == settled
    fleet.assert_each_done_once([order_id])
    record_property("longest wait for a refund, in seconds", wait)
    assert wait < PATIENCE


def test_a_worker_whose_transaction_timed_out_records_its_reply_afresh(fleet):
    """With nobody else to take the step over, the reply in hand is still good."""
    fleet.hosts[1].kill()
    [host] = fleet.run_hosts(1)
    fleet.set_trap("payment", Moment.WRITE, Blow.FREEZE_HOST)
    [order_id] = fleet.cancel_many("timed-out", 1, ["keyless"])
    _, pid = fleet.await_trap()
    idle = "SELECT 1 FROM pg_stat_activity WHERE state = 'idle in transaction'"
    eventually(lambda: not fleet.query(idle))
    send(signal.SIGCONT, [pid])
    eventually(lambda: history(fleet, order_id)[1:])
    assert history(fleet, order_id) == [("look", "absent"), ("send", "done")]
    host.signal(signal.SIGCONT)
    fleet.assert_each_done_once([order_id])


def test_the_database_crashes_in_the_middle_of_a_batch(fleet, postgres, assert_resumes):
    fleet.sandbox.latency = 0.3
    fleet.set_trap("payment", Moment.WRITE, Blow.FREEZE_PROCESS)
    orders = fleet.cancel_many("crash", 150)
    _, writer = fleet.await_trap()
    postgres.crash()
    send(signal.SIGCONT, [writer])
    time.sleep(LEASE.total_seconds() + 1)
    fleet.sandbox.latency = 0
    postgres.start()
    assert_resumes("crash", orders)


def test_requests_replayed_into_a_restored_backup_pay_nobody_again(fleet, postgres):
    def refund_parts(*request_ids):
        for request_id in request_ids:
            request = partial_refund(request_id, 1000, "restore-parts", "keyless")
            assert fleet.request("/api/v1/refunds", request)[0] in (200, 202)

    finished = fleet.cancel_many("restore-finished", 4)
    fleet.assert_each_done_once(finished)
    fleet.kill_hosts()
    unsent = fleet.cancel_many("restore-unsent", 4)
    backup = postgres.back_up(fleet.database_url)

    fleet.run_hosts(2)
    forgotten = fleet.cancel_many("restore-forgotten", 4)
    [nameless] = fleet.cancel_many("restore-nameless", 1, ["by_amount"])
    fleet.assert_each_done_once([*unsent, *forgotten, nameless])
    refund_parts("first", "second")
    fleet.await_rest("restore-parts")
    fleet.kill_hosts()

    postgres.restore(fleet.database_url, backup)
    fleet.sandbox.endpoints["keyed"].replies.clear()  # By now its keys have expired.
    assert fleet.request(f"/api/v1/orders/{nameless}")[0] == 404
    # A forgotten promise is made anew, so the order service sees its key with later times.
    for order_id in [*forgotten, nameless]:
        fleet.fail("order", subject=order_id, status=409, body={"code": "already_done"})
    # In another order, so that every row gets another id.
    refund_parts("second", "first")
    fleet.cancel_many("restore-nameless", 1, ["by_amount"])
    for name in ("forgotten", "unsent", "finished"):
        fleet.cancel_many(f"restore-{name}", 4)
    fleet.run_hosts(2)

    fleet.assert_each_done_once([*finished, *unsent, *forgotten])
    assert fleet.await_rest("restore-parts")["state"] == "completed"
    assert fleet.record.paid("pay-restore-parts") == [1000, 1000]
    # Without our reference, the refund that is already there could be anyone's.
    eventually(lambda: fleet.status(nameless)["steps"][1]["needs_person"] == "outside_refund")
    assert fleet.record.paid(f"pay-{nameless}") == [45500]


def test_sigterm_finishes_and_records_the_calls_in_flight(fleet):
    fleet.fail("keyed", call="send", effect="done", delay=3)
    orders = fleet.cancel_many("sigterm", 80, ["keyed"])
    fleet.await_sends(orders)
    for host in fleet.hosts:
        host.supervisor.terminate()
    assert [host.supervisor.wait(60) for host in fleet.hosts] == [0, 0]
    eventually(lambda: all(host.is_gone() for host in fleet.hosts))

    paid = {order_id for order_id in orders if fleet.record.paid(f"pay-{order_id}")}
    recorded = {id_ for id_ in orders if fleet.status(id_)["customer"]["refund_status"] == "paid"}
    assert paid == recorded != set()
    leased = "SELECT 1 FROM sagas_step WHERE calling > '' AND body ->> 'order_id' = ANY(%s)"
    assert not fleet.query(leased, orders)
    fleet.calm()
    fleet.run_hosts(1)
    fleet.assert_each_done_once(orders)


def most_within(times, seconds):
    return max(bisect_left(times, start + seconds) - n for n, start in enumerate(times))


def test_the_caps_hold_over_all_workers(fleet, record_property):
    fleet.sandbox.latency = 0.25
    began = time.monotonic()
    fleet.assert_each_done_once(fleet.cancel_many("caps", 80, ["capped", "paced"]))

    # Calls that arrive within one reply's delay of each other are in flight together.
    assert most_within(fleet.arrivals["capped"], 0.24) == MAX_IN_FLIGHT
    # A busy machine can make calls late, and so bunch them, but never early.
    assert all(at - began >= n / RATE for n, at in enumerate(fleet.arrivals["paced"]))
    record_property(
        f"most calls in a second at rate {RATE}", most_within(fleet.arrivals["paced"], 1)
    )


def test_refunds_that_race_never_pass_the_amount_charged(fleet):
    def post(request):
        return fleet.request("/api/v1/refunds", request)[0]

    orders = [f"race-{number}" for number in range(10)]
    with ThreadPoolExecutor(8) as pool:
        for order_id in orders:
            # An earlier refund makes the rows, so that only their locks can settle the race.
            assert post(partial_refund("first", 1, order_id, charged=100)) == 202
            racing = [partial_refund(f"r{n}", 60, order_id, charged=100) for n in range(8)]
            assert Counter(pool.map(post, racing)) == {202: 1, 409: 7}
    for order_id in orders:
        fleet.await_rest(order_id)
        assert sorted(fleet.record.paid(f"pay-{order_id}")) == [1, 60]


def test_two_workers_never_have_two_nameless_refunds_of_a_payment_in_flight(fleet):
    def refund(request_id):
        request = partial_refund(request_id, 1000, "turns", "by_amount")
        assert fleet.request("/api/v1/refunds", request)[0] == 202

    fleet.fail("by_amount", call="send", effect="done", delay=2)
    fleet.set_trap("payment", Moment.LOOKED, Blow.FREEZE_PROCESS)
    refund("first")
    _, pid = fleet.await_trap()  # It has cleared the first to go, and nobody can see that yet.
    refund("second")
    fleet.await_sends(["turns"])
    send(signal.SIGCONT, [pid])

    fleet.await_rest("turns")
    first, second = fleet.sends["pay-turns"]
    assert second - first > 1.9
    assert fleet.record.paid("pay-turns") == [1000, 1000]
