"""A refund goes wrong, and the portal and people both set about making it good."""

import pytest

from tests.providers.rig import Rig
from tests.refunds.test_operations import Desk


@pytest.fixture
def desk(world, staff):
    return Desk(world, staff)


@pytest.mark.parametrize("name", ["stripe", "adyen"])
def test_cancelling_anew_after_a_bounce_gets_past_the_old_key(world, desk, name):
    rig = Rig(world, name)
    rig.cancel()
    rig.run()
    rig.refunds[0].status = "failed"
    rig.run()
    desk.together("withdraw", "one", sagas=[rig.step.saga_id])
    world.cancel(provider=name, cause="customer")
    rig.run()
    assert (world.paid(), rig.standing) == ([45500], ("done", ""))
