import pytest

from refunds.compensation.payout import PAYOUT
from tests.chaos.matrix import crashes
from tests.site import eventually
from tests.world import cancellation

CRASHES = crashes(PAYOUT)
# Each crash gets a restaurant of its own, with an approved statement.
CLOSE_AND_APPROVE = """
from refunds.compensation import closing, days, models
from sagas import clock
closing.finish(period := closing.begin(days.day_of(clock.now()), clock.now()))
models.Statement.objects.update(state="approved")
print(period)
"""
PAY = """
from refunds.compensation import models, paying
paying.start_sagas(models.Statement.objects.filter(payee_id="{}"))
"""
STATE = """
from refunds.compensation import models
print(models.Statement.objects.get(payee_id="{}").state)
"""


def run(rig, code):
    return rig.manage("shell", "--no-imports", "--command", code).strip()


@pytest.fixture(scope="module")
def period(rig):
    rig.run_hosts(1)
    rig.cancel([cancellation(str(crash), restaurant_id=str(crash)) for crash in CRASHES])
    for crash in CRASHES:
        rig.await_rest(str(crash))
    return run(rig, CLOSE_AND_APPROVE)


@pytest.mark.parametrize("crash", CRASHES, ids=str)
def test_a_payout_is_paid_or_undone_once_when_the_worker_is_killed(rig, period, crash):
    statement_id = f"{period}-restaurant-{crash}-TRY"
    with crash.strikes(rig):
        run(rig, PAY.format(crash))
    eventually(lambda: run(rig, STATE.format(crash)) != "paying")

    state, last_call = ("owed_again", "reversals") if crash.compensation else ("paid", "transfers")
    deeds = [(deed.call, deed.body["amount"]) for deed in rig.record.deeds[statement_id]]
    assert deeds == [("entries", 33600), (last_call, 33600)]
    assert run(rig, STATE.format(crash)) == state
