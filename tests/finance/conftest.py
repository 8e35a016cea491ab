import pytest

from tests.finance.desk import Desk


@pytest.fixture
def desk(world, staff):
    return Desk(world, staff)
