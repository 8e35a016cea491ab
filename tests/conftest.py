import pytest
from django.contrib.auth.models import Group, User
from django.db import connection
from django.db.backends.sqlite3.base import DatabaseOperations

from refunds.audit import breaches
from sagas import clock
from tests.world import World


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    """Autovacuum sees only rolled-back rows, and would have queries planned for empty tables."""
    if connection.vendor == "postgresql":
        with django_db_blocker.unblock(), connection.cursor() as cursor:
            for table in connection.introspection.table_names():
                cursor.execute(f"ALTER TABLE {table} SET (autovacuum_enabled = false)")


@pytest.fixture(autouse=True, scope="session")
def flush_past_triggers():
    """Between tests, SQLite's tables are emptied with DELETE, which the ledger refuses."""
    flush = DatabaseOperations.execute_sql_flush

    def without_triggers(self, statements):
        with self.connection.cursor() as cursor:
            cursor.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'")
            triggers = dict(cursor.fetchall())
        drops = [f"DROP TRIGGER {name}" for name in triggers]
        flush(self, [*drops, *statements, *triggers.values()])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(DatabaseOperations, "execute_sql_flush", without_triggers)
        yield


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
