import pytest

from sagas import clock
from tests.world import World


@pytest.fixture
def seeded_world(db, settings, monkeypatch, seed):
    world = World(settings, seed)
    monkeypatch.setattr(clock, "now", lambda: world.now)
    yield world
    world.loop.close()
