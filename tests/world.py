"""The real API, store, decisions, adapters and sandbox, on a fake clock and with no network."""

import asyncio
import heapq
import itertools
import json
import math
import random
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, quote, urlsplit

from django.test import Client

from ops_portal.config import Config
from ops_portal.sandbox import Sandbox
from ops_portal.sandbox.wire import Request
from refunds.api.models import ApiKey, Scope
from sagas import store
from sagas.caller import make_call
from sagas.http import Reply
from sagas.models import Step
from sagas.runner import Runner
from sagas.states import CallFailed, Outcome, Verdict

MINUTE, HOUR, DAY = 60, 3600, 86400


def cancellation(order_id="IZM-1", provider="keyed", amount=45500, **fields):
    """A valid request. Its payment's id is `pay-` and the order's."""
    return {
        "order_id": order_id,
        "customer_id": "c-881",
        "restaurant_id": "r-17",
        "courier_id": "k-5",
        "cause": "platform",
        "reason": "no courier",
        "currency": "TRY",
        "food_total": 42000,
        "courier_fee": 3500,
        "payments": [{"provider": provider, "payment_id": f"pay-{order_id}", "amount": amount}],
        "benefits": [{"kind": "coupon", "code": "KIS50", "amount": 5000}],
    } | fields


def partial_refund(request_id, amount, order_id="IZM-1", provider="keyed", charged=45500):
    return {
        "order_id": order_id,
        "request_id": request_id,
        "currency": "TRY",
        "amount": amount,
        "payment": {"provider": provider, "payment_id": f"pay-{order_id}", "amount": charged},
    }


def merged(base, changes):
    """`base` with `changes` laid over it, table by table. None removes a key."""
    result = dict(base)
    for name, value in changes.items():
        if value is None:
            result.pop(name, None)
        else:
            result[name] = merged(base.get(name, {}), value) if isinstance(value, dict) else value
    return result


class Wire:
    """`Http` straight into the sandbox, for one call. It counts the time that the call takes."""

    def __init__(self, sandbox):
        self.sandbox, self.elapsed = sandbox, 0

    async def request(self, method, url, *, headers, body, timeout):
        parts = urlsplit(url)
        service, _, path = parts.path.lstrip("/").partition("/")
        query = dict(parse_qsl(parts.query))
        response = self.sandbox.handle(Request(method, service, path, query, headers, body or b""))
        self.elapsed += min(response.delay + 0.1, timeout)
        if response.delay >= timeout:
            raise CallFailed(Outcome(Verdict.UNKNOWN, "timeout"))
        if response.hang_up:
            raise CallFailed(Outcome(Verdict.UNKNOWN, "connection broke"))
        return Reply(response.status, response.headers, response.encode())


class SimulatedCalls:
    """Each call reaches the sandbox at once, and its report is held back until it would end."""

    def __init__(self, world):
        self.world, self.in_flight, self.order = world, [], itertools.count()

    def start(self, claims):
        self.world.loop.run_until_complete(self.call(claims))

    async def call(self, claims):
        for claim in claims:
            wire = Wire(self.world.sandbox)
            report = await make_call(claim, wire)
            ends_at = self.world.now + timedelta(seconds=claim.delay + wire.elapsed)
            heapq.heappush(self.in_flight, (ends_at, next(self.order), report))

    def collect(self):
        ended = []
        while self.in_flight and self.in_flight[0][0] <= self.world.now:
            ended.append(heapq.heappop(self.in_flight)[2])
        return ended


class World:
    # Events closer together than this are handled in one turn, which makes long runs quick.
    grain = 0.05

    def __init__(self, settings, seed=0):
        random.seed(seed)
        self.settings, self.now = settings, datetime(2027, 2, 6, 9, 40, tzinfo=UTC)
        self.sandbox = Sandbox(clock=lambda: self.now.timestamp(), seed=seed)
        self.record, self.fail = self.sandbox.record, self.sandbox.fail
        self.loop = asyncio.new_event_loop()
        self.tables = self.sandbox.config("http://sandbox.invalid")
        self.configure()
        self.crash()
        _, key = ApiKey.objects.create_key(name="tests", scopes=Scope.values)
        self.client = Client(headers={"Authorization": f"Bearer {key}"})

    def configure(self, **changes):
        self.tables = merged(self.tables, changes)
        config = self.settings.CONFIG = Config(**self.tables)
        self.settings.SAGAS, self.settings.REFUNDS = config.engine(), config.business()

    # The API

    def post(self, path, body):
        body = body if isinstance(body, bytes | str) else json.dumps(body)
        return self.client.post(f"/api/v1/{path}", body, content_type="application/json")

    def cancel(self, *args, **fields):
        response = self.post("cancellations", cancellation(*args, **fields))
        assert response.status_code == 202, response.content
        return response.json()

    def cancel_all(self, requests):
        for start in range(0, len(requests), 500):
            reply = self.post(
                "cancellations/batch", {"cancellations": requests[start : start + 500]}
            )
            assert {each["status"] for each in reply.json()["results"]} <= {200, 202}, reply.content

    def status(self, order_id="IZM-1"):
        return self.client.get(f"/api/v1/orders/{quote(order_id, safe='')}").json()

    def step(self, name, order_id="IZM-1"):
        """The order's latest step of that name."""
        return Step.objects.filter(saga__subject=order_id, name=name).latest("pk")

    def paid(self, order_id="IZM-1"):
        """By the sandbox's record."""
        self.sandbox.land_delayed_calls()
        return self.record.paid(f"pay-{order_id}")

    # The worker

    def crash(self):
        """Replaces the worker. Its calls in flight have been made, and are never recorded."""
        self.calls = SimulatedCalls(self)
        self.runner = Runner(self.calls)

    def pause(self, service):
        store.pause(service, self.now)

    def unpause(self, service):
        store.unpause(service, self.now)

    def skip(self, seconds):
        """Lets time pass with no worker."""
        self.now += timedelta(seconds=seconds)

    def run(self, seconds=5):
        """Works for that long, jumping from one event to the next."""
        end = self.now + timedelta(seconds=seconds)
        ticked_at = None
        while True:
            if ticked_at is None or self.now - ticked_at >= timedelta(seconds=1):
                self.runner.tick()
                ticked_at = self.now
            for _ in range(1000):
                if rest := self.runner.turn():
                    break
            else:
                raise AssertionError("the worker spins")
            if self.now >= end:
                return
            if self.calls.in_flight:
                until_reply = (self.calls.in_flight[0][0] - self.now).total_seconds()
                # 0.05 means waiting for a free slot, which only a reply can bring.
                rest = min(math.inf if rest == 0.05 else rest, until_reply)
            if rest > 1 and self.has_orphans():
                rest = 1
            self.now = min(self.now + timedelta(seconds=min(max(rest, self.grain), seconds)), end)

    def has_orphans(self):
        leased = Step.objects.filter(lease_token__isnull=False)
        return leased.exclude(lease_token__in=list(self.runner.leases)).exists()
