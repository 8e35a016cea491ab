import pytest
from django.contrib.auth.models import Group, User

from refunds.audit import breaches
from sagas import clock
from tests.world import World


@pytest.fixture
def unaudited_world(db, settings, monkeypatch):
    world = World(settings)
    monkeypatch.setattr(clock, "now", lambda: world.now)
    yield world
    world.loop.close()


@pytest.fixture
def world(unaudited_world):
    """A simulated world whose books must be in order when the test ends."""
    yield unaudited_world
    assert list(breaches()) == []


@pytest.fixture
def staff(db):
    """`staff("Ops")` is a member of staff with that role."""

    def member(*roles, name=None):
        user, _ = User.objects.get_or_create(
            username=name or "-".join(roles).lower(), is_staff=True
        )
        user.groups.set(Group.objects.filter(name__in=roles))
        return user

    return member
