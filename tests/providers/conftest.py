import pytest

from tests.providers.rig import Rig


def rig_fixture(name):
    return pytest.fixture(name=name)(lambda world: Rig(world, name))


stripe, adyen, iyzico, paytr = map(rig_fixture, ["stripe", "adyen", "iyzico", "paytr"])
