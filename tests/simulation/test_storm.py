"""The storm at the default policy. STORM_SEEDS=100 with `-s` prints the figures in the docs."""

import math
import os
import statistics

import pytest
from django.db import transaction

from ops_portal.sandbox import storm
from refunds.audit import breaches
from refunds.models import Refund
from sagas import clock
from sagas.config import DEFAULT_LIMITS
from sagas.models import Saga
from tests.world import HOUR, MINUTE, World

SEEDS = range(int(os.environ.get("STORM_SEEDS", 1)))


def weather(world, provider, seed):
    """The faults never stop, and nobody clicks. Gives the seconds that each refund took."""
    # Every reply and wake-up is rounded up by as much as this, which only counts against us.
    world.grain = 2
    requests = storm.orders(world.sandbox, [provider], seed)
    storm.break_things(world.sandbox, [provider], DEFAULT_LIMITS.timeout)
    world.cancel_all(requests)
    world.run(6 * HOUR)

    tally = storm.tally(world.sandbox, requests)
    paid = Refund.objects.filter(paid_at__isnull=False)
    assert tally["twice"] == 0, f"seed {seed}"
    assert tally["once"] == paid.count(), f"seed {seed}"
    assert list(breaches()) == [], f"seed {seed}"
    return [(refund.paid_at - refund.promised_at).total_seconds() for refund in paid]


@pytest.mark.parametrize("provider", ["keyed", "keyless"])
def test_the_storm_meets_its_targets(db, settings, monkeypatch, provider):
    waits, unfinished = [], 0
    for seed in SEEDS:
        with transaction.atomic():
            world = World(settings, seed)
            monkeypatch.setattr(clock, "now", lambda world=world: world.now)
            waits += weather(world, provider, seed)
            unfinished += Saga.objects.open().count()
            world.loop.close()
            transaction.set_rollback(True)

    orders = storm.ORDERS * len(SEEDS)
    mean, percentiles = statistics.mean(waits), statistics.quantiles(waits, n=100)
    print(
        f"\n{provider}: {orders} orders, none paid twice, {orders - len(waits)} refunds unpaid,"
        f" {unfinished} sagas ({unfinished / orders:.3%}) left to a person. Refund in seconds:"
        f" mean {mean:.0f}, median {percentiles[49]:.0f}, p99 {percentiles[98]:.0f},"
        f" longest {max(waits):.0f}"
    )
    assert unfinished <= math.ceil(0.002 * orders)
    if provider == "keyed":
        assert mean < 2 * MINUTE
        assert percentiles[98] < 20 * MINUTE
