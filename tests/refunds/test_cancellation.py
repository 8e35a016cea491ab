from tests.world import MINUTE


def test_a_cancellation_reaches_all_five_systems(world):
    world.cancel()
    world.run()
    assert world.paid() == [45500]
    assert sorted(world.record.done("IZM-1")) == [
        "campaign/restore",
        "courier/release",
        "order/cancel",
        "restaurant/stop",
    ]
    assert world.status()["state"] == "completed"


def test_lost_reply(world):
    world.fail("keyless", call="send", effect="done", hang_up=True, times=1)
    world.cancel(provider="keyless")
    world.run(10 * MINUTE)
    assert world.paid() == [45500]
    assert world.status()["state"] == "completed"
