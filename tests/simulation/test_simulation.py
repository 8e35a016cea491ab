"""Faults run, then stop, and everything must settle.

SIMULATE_SAGAS=100000 makes a long run, and SIMULATE_SEED=7 starts from that seed.
"""

import math
import os

import pytest

from tests.simulation.judge import Judge
from tests.simulation.simulation import Simulation

SAGAS = int(os.environ.get("SIMULATE_SAGAS", 400))
FIRST_SEED = int(os.environ.get("SIMULATE_SEED", 1))
SAGAS_PER_SEED = min(SAGAS, 5000)


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + math.ceil(SAGAS / SAGAS_PER_SEED)))
def test_nobody_is_paid_twice_or_left_unpaid(seeded_world, seed):
    seeded_world.grain = 10
    simulation = Simulation(seeded_world, seed, SAGAS_PER_SEED)
    simulation.play()

    judge = Judge(simulation)
    replay = f"SIMULATE_SEED={seed} SIMULATE_SAGAS={SAGAS_PER_SEED}"
    print(replay, f"{seeded_world.record.calls.total()} calls", dict(simulation.happened))
    print("Left to a person:", {str(k): n for k, n in judge.left_to_people().items()})
    findings = list(judge.findings())
    assert not findings, "\n".join([f"Replay with {replay}", *findings[:20]])
    assert simulation.happened["calls cut off"]
