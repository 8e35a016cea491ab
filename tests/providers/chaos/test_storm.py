from ops_portal.sandbox.providers import FakeAdyen, FakeIyzico, FakePayTR, FakeStripe
from tests.providers.conformance import Storm


class TestStripe(Storm):
    fake = FakeStripe


class TestAdyen(Storm):
    fake = FakeAdyen


class TestIyzico(Storm):
    fake = FakeIyzico


class TestPayTR(Storm):
    fake = FakePayTR
