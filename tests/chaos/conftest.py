import pytest

from tests.chaos.rig import Rig


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """A served site, on SQLite or DATABASE_URL, whose books must be in order at the end."""
    with Rig(tmp_path_factory.mktemp("home")) as rig:
        rig.serve()
        yield rig
        rig.manage("audit")
