"""The Izmir storm: 214 cancellations at once, a provider failing 40% of refunds, slow kitchens."""

import random
from collections import Counter
from typing import Any

from ops_portal.sandbox.world import Sandbox

ORDERS = 214
KITCHENS = [
    f"{district} {dish}"
    for district in ("Alsancak", "Bornova", "Buca", "Karşıyaka", "Konak", "Urla")
    for dish in ("Pide", "Kumru", "Köfte")
]
STAGES = ("placed", "accepted", "preparing", "preparing", "cooking", "cooking", "ready")

Order = dict[str, Any]


def orders(sandbox: Sandbox, providers: list[str], seed: int, count: int = ORDERS) -> list[Order]:
    """Cancellation requests, each paid by one payment. The kitchens learn their stages."""
    chance, requests = random.Random(seed), []
    for number in range(1001, 1001 + count):
        kitchen, food = chance.randrange(len(KITCHENS)), chance.randrange(150, 900) * 100
        order_id = f"IZM-{number}"
        stage = sandbox.stages[order_id] = chance.choice(STAGES)
        coupon = [{"kind": "coupon", "code": "KIS50", "amount": 5000}] * (chance.random() < 0.3)
        payment = {
            "provider": chance.choice(providers),
            "payment_id": f"pay{number}",
            "amount": food + 3500 - 5000 * len(coupon),
            "label": f"Visa {chance.randrange(10_000):04}",
        }
        requests.append(
            {
                "order_id": order_id,
                "customer_id": f"c-{number}",
                "customer_phone": f"+90 500 000 {number % 10_000:04}",
                "restaurant_id": f"r-{kitchen + 1}",
                "restaurant_name": KITCHENS[kitchen],
                "restaurant_phone": f"+90 232 000 00{kitchen + 1:02}",
                "courier_id": f"k-{chance.randrange(1, 40)}",
                "cause": chance.choice(["platform"] * 7 + ["courier", "customer", "restaurant"]),
                "reason": "storm",
                "stage": stage,
                "currency": "TRY",
                "food_total": food,
                "courier_fee": 3500,
                "payments": [payment],
                "benefits": coupon,
            }
        )
    return requests


def break_things(sandbox: Sandbox, providers: list[str], timeout: float) -> None:
    """`timeout` is the portal's, so that a call can be made to outlast it."""
    for name in providers:
        # Each rate applies to what the faults above it let through: 40% in all, 6% after paying.
        sandbox.fail(name, call="send", rate=0.03, effect="done", delay=2 * timeout)
        sandbox.fail(name, call="send", rate=0.03 / 0.97, effect="done", status=502)
        sandbox.fail(name, call="send", rate=0.04 / 0.94, delay=2 * timeout)
        sandbox.fail(name, call="send", rate=0.30 / 0.90, status=503)
    sandbox.fail("restaurant", rate=0.15, delay=2 * timeout)
    sandbox.fail("restaurant", rate=0.10 / 0.85, effect="done", delay=2 * timeout)


def tally(sandbox: Sandbox, requests: list[Order]) -> Counter[str]:
    """How many customers the sandbox has paid "once", "twice" and "not yet"."""
    counts = Counter({"once": 0, "twice": 0, "not yet": 0})
    for request in requests:
        [payment] = request["payments"]
        paid, due = sum(sandbox.record.paid(payment["payment_id"])), payment["amount"]
        counts["once" if paid == due else "twice" if paid > due else "not yet"] += 1
    return counts
