"""Two worker hosts on one PostgreSQL, and what the tests ask of them."""

import time
from collections import defaultdict

import psycopg

from ops_portal.sandbox.endpoints import PlainProvider
from tests.chaos.rig import Rig
from tests.site import eventually
from tests.world import cancellation, merged

MAX_IN_FLIGHT, RATE = 5, 20
EVERY_DEED = ["campaign/restore", "courier/release", "order/cancel", "restaurant/stop"]


class Fleet(Rig):
    def __init__(self, home, postgres):
        super().__init__(home, postgres.url)
        self.database_url = self.env["DATABASE_URL"]
        self.sandbox.endpoints |= {
            "by_amount": PlainProvider(keys=False, lookup="amount"),
            "capped": PlainProvider(keys=True),
            "paced": PlainProvider(keys=True),
        }
        self.tables = merged(self.sandbox.config(self.sandbox_url), self.tables)
        self.configure(
            providers={"capped": {"max_in_flight": MAX_IN_FLIGHT}, "paced": {"rate": RATE}}
        )
        self.arrivals = defaultdict(list)  # When each call reached the sandbox, by service.
        self.sends = defaultdict(list)  # The same for refunds alone, by payment.
        self.handle, self.sandbox.handle = self.sandbox.handle, self.note_arrival

    def note_arrival(self, request):
        self.arrivals[request.service].append(time.monotonic())
        if (request.method, request.path) == ("POST", "refunds"):
            self.sends[request.json["payment_id"]].append(time.monotonic())
        return self.handle(request)

    def query(self, sql, *params):
        time.sleep(0.1)  # Tests poll with this, and each connection costs the server a process.
        with psycopg.connect(self.database_url) as connection:
            return connection.execute(sql, params).fetchall()

    def cancel_many(self, name, count, providers=("keyed", "keyless")):
        """Gives the order ids."""
        ids = [f"{name}-{number}" for number in range(count)]
        self.cancel([cancellation(id_, providers[n % len(providers)]) for n, id_ in enumerate(ids)])
        return ids

    def await_sends(self, order_ids):
        """Waits until the first of these refunds has reached the provider."""
        eventually(lambda: any(self.sends[f"pay-{order_id}"] for order_id in order_ids))

    def assert_each_done_once(self, order_ids):
        still_open = "SELECT 1 FROM sagas_saga WHERE closed_at IS NULL AND subject = ANY(%s)"
        eventually(lambda: not self.query(still_open, order_ids), timeout=90)
        for order_id in order_ids:
            assert self.record.paid(f"pay-{order_id}") == [45500], order_id
            assert sorted(self.record.done(order_id)) == EVERY_DEED, order_id
        accrued = self.query(
            "SELECT amount FROM compensation_accrual"
            " JOIN refunds_cancellation ON refunds_cancellation.id = cancellation_id"
            " WHERE request ->> 'order_id' = ANY(%s)",
            order_ids,
        )
        assert accrued == [(33600,)] * len(order_ids)

    def longest_wait(self, name, seconds):
        """Cancels orders for that long, and gives the longest that any waited for its refund."""
        posted, until = {}, time.monotonic() + seconds
        while time.monotonic() < until:
            began = time.monotonic()
            [order_id] = self.cancel_many(f"{name}-then-{len(posted)}", 1, ["keyed"])
            posted[order_id] = began
            time.sleep(0.5)
        self.assert_each_done_once(list(posted))
        return max(self.sends[f"pay-{order_id}"][0] - at for order_id, at in posted.items())
