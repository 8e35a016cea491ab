import heapq
import itertools
import random
import time
from collections.abc import Callable
from typing import Any

from ops_portal.sandbox.endpoints import CompanyService, Endpoint, PlainProvider
from ops_portal.sandbox.faults import Effect, Fault
from ops_portal.sandbox.providers import FakeAdyen, FakeIyzico, FakePayTR, FakeStripe
from ops_portal.sandbox.record import Record
from ops_portal.sandbox.wire import Request, Response, error


class Sandbox:
    def __init__(self, clock: Callable[[], float] = time.time, seed: int = 0) -> None:
        self.clock, self.random = clock, random.Random(seed)
        self.record = Record()
        self.faults: list[Fault] = []
        self.stages: dict[str, str] = {}
        self.latency = 0.0
        self.endpoints: dict[str, Endpoint] = {
            "order": CompanyService(("cancel",)),
            "restaurant": CompanyService(("stop",), self.stages),
            "courier": CompanyService(("release",)),
            "campaign": CompanyService(("restore", "voucher")),
            "accounting": CompanyService(("entries", "reversals")),
            "payouts": CompanyService(("transfers",)),
            "keyed": PlainProvider(keys=True),
            "keyless": PlainProvider(keys=False),
            "wallet": PlainProvider(keys=True),
            "stripe": FakeStripe(),
            "adyen": FakeAdyen(),
            "iyzico": FakeIyzico(),
            "paytr": FakePayTR(),
        }
        self._delayed: list[tuple[float, int, Request, Effect]] = []
        self._order = itertools.count()

    def fail(self, service: str, **how: Any) -> Fault:
        """Switches a fault on. Of those that match a call, the oldest that strikes applies."""
        self.faults.append(Fault(service=service, **how))
        return self.faults[-1]

    def handle(self, request: Request) -> Response:
        now = self.land_delayed_calls()
        if (endpoint := self.endpoints.get(request.service)) is None:
            return error(404, "no_such_service")
        try:
            call, subject = endpoint.describe(request)
            self.record.calls[request.service, call] += 1
            fault = self._strike(request.service, call, subject)
            if fault is None:
                return endpoint.handle(request, "done", self.record, now)
            if fault.effect != "none" and not fault.lands_after:
                return fault.reply(endpoint.handle(request, fault.effect, self.record, now))
        except (ValueError, KeyError, TypeError, AttributeError) as problem:
            return error(400, "bad_request", repr(problem))
        if fault.effect != "none":
            entry = (now + fault.lands_after, next(self._order), request, fault.effect)
            heapq.heappush(self._delayed, entry)
        return fault.reply(None)

    def land_delayed_calls(self) -> float:
        """Lets the calls that were stuck on their way take effect. Returns the time."""
        now = self.clock()
        while self._delayed and self._delayed[0][0] <= now:
            moment, _, request, effect = heapq.heappop(self._delayed)
            self.endpoints[request.service].handle(request, effect, self.record, moment)
        return now

    def _strike(self, service: str, call: str, subject: str) -> Fault | None:
        for fault in self.faults:
            if fault.matches(service, call, subject) and self.random.random() < fault.rate:
                fault.times = fault.times and fault.times - 1
                return fault
        return None

    def config(self, url: str) -> dict[str, Any]:
        """A configuration that points the portal at a sandbox served at `url`."""
        tables = {name: each.settings(f"{url}/{name}") for name, each in self.endpoints.items()}
        return {
            "refunds": {"wallet_provider": "wallet"},
            "services": {name: table for name, table in tables.items() if "kind" not in table},
            "providers": {name: table for name, table in tables.items() if "kind" in table},
        }
