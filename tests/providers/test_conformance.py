import re
import sys
from functools import partial
from pathlib import Path
from types import ModuleType

import pytest

from ops_portal.sandbox.endpoints import PlainProvider
from ops_portal.sandbox.providers import FakeAdyen, FakeIyzico, FakePayTR, FakeStripe
from tests.providers.conformance import Conformance


class TestStripe(Conformance):
    fake = FakeStripe


class TestAdyen(Conformance):
    fake = FakeAdyen


class TestIyzico(Conformance):
    fake = FakeIyzico


class TestPayTR(Conformance):
    fake = FakePayTR


class TestHttp(Conformance):
    fake = staticmethod(partial(PlainProvider, keys=False))


class FakeAcme(PlainProvider):
    def settings(self, url):
        return {"kind": "acme.Acme", "url": url, "token": "acme-token"}


class TestTheAdapterInTheDocs(Conformance):
    fake = staticmethod(partial(FakeAcme, keys=True, page_size=100))

    @pytest.fixture(autouse=True)
    def _module(self, monkeypatch):
        manual = (Path(__file__).parents[2] / "docs/providers.md").read_text()
        module = ModuleType("acme")
        monkeypatch.setitem(sys.modules, "acme", module)
        exec(re.search(r"```python\n(# acme\.py\n.*?)```", manual, re.S)[1], vars(module))
