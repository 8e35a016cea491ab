import pytest

from tests.chaos.fleet import Fleet
from tests.chaos.postgres import Postgres, find_programs
from tests.chaos.rig import Rig


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """A served site, on SQLite or DATABASE_URL, whose books must be in order at the end."""
    with Rig(tmp_path_factory.mktemp("home")) as rig:
        rig.serve()
        yield rig
        rig.manage("audit")


@pytest.fixture(scope="module")
def postgres():
    if not (programs := find_programs()):
        pytest.skip("PostgreSQL's initdb is not in `pg_config --bindir` or on the PATH")
    with Postgres(programs) as server:
        yield server


@pytest.fixture(scope="module")
def shared_fleet(tmp_path_factory, postgres):
    with Fleet(tmp_path_factory.mktemp("home"), postgres) as fleet:
        fleet.serve()
        yield fleet
        fleet.manage("audit")


@pytest.fixture
def fleet(shared_fleet):
    """Two fresh hosts, so that no test inherits another's wounds."""
    shared_fleet.run_hosts(2)
    yield shared_fleet
    shared_fleet.kill_hosts()
    shared_fleet.calm()


def pytest_terminal_summary(terminalreporter):
    for report in terminalreporter.getreports("passed"):
        for name, value in report.user_properties:
            terminalreporter.write_line(f"{report.head_line}: {name}: {value:.3g}")
