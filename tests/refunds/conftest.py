import pytest

from tests.refunds.desk import Desk


@pytest.fixture
def desk(world, staff):
    return Desk(world, staff)
