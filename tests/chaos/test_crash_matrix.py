import pytest

from refunds.cancellation import CANCELLATION
from tests.chaos.matrix import crashes
from tests.world import cancellation

CASES = [
    *((crash, "keyed") for crash in crashes(CANCELLATION)),
    *((crash, "keyless") for crash in crashes(CANCELLATION) if crash.action.name == "payment"),
]
DEEDS = {
    "order": "order/cancel",
    "restaurant": "restaurant/stop",
    "courier": "courier/release",
    "campaign": "campaign/restore",
    "voucher": "campaign/voucher",
}


@pytest.mark.parametrize(("crash", "provider"), CASES, ids=str)
def test_each_effect_happens_once_when_the_worker_is_killed(rig, crash, provider):
    order_id = f"{crash}-{provider}"
    with crash.strikes(rig, provider, refusal={"code": "cannot_receive", "stage": "cooking"}):
        rig.cancel([cancellation(order_id, provider, wallet_consent=True)])
    status = rig.await_rest(order_id)

    taken = {action.name for action, _ in CANCELLATION.steps if action != crash.refused}
    if crash.compensation:
        taken.add(crash.compensation.name)
    refunds = rig.record.refunds[f"pay-{order_id}"]
    assert [(each.provider, each.amount, each.status) for each in refunds] == [
        ("wallet" if "wallet" in taken else provider, 45500, "succeeded")
    ]
    assert sorted(rig.record.done(order_id)) == sorted(DEEDS[name] for name in taken & {*DEEDS})

    assert {step["name"] for step in status["steps"] if step["state"] == "done"} == taken
    assert sorted(each["amount"] for each in status["accruals"]) == (
        [3500, 33600] if "accrue_courier" in taken else [33600]
    )
    assert status["customer"]["refund_status"] == "paid"
    # An order that its own service will not cancel is the one refusal that needs a person.
    assert status["state"] == ("stuck" if "hold_accruals" in taken else "completed")
