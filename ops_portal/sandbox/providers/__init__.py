"""Fakes that speak real providers' wire formats, written from their docs and recorded replies."""

from ops_portal.sandbox.providers.adyen import FakeAdyen
from ops_portal.sandbox.providers.iyzico import FakeIyzico
from ops_portal.sandbox.providers.paytr import FakePayTR
from ops_portal.sandbox.providers.stripe import FakeStripe

__all__ = ["FakeAdyen", "FakeIyzico", "FakePayTR", "FakeStripe"]
