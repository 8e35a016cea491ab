"""What happens in a simulated half hour, drawn from a seed: the providers, orders and faults."""

import itertools
from dataclasses import dataclass, field

from ops_portal.sandbox.endpoints import PlainProvider
from refunds.requests import Benefit, CancellationRequest, PartialRefundRequest, PaymentDetails
from tests.world import DAY, HOUR, MINUTE

DURATION = 30 * MINUTE
# Together these stay just inside the sandbox's settle window of 300 s, as the promise assumes.
LATEST_LANDING, LONGEST_LAG = 200, 90
SERVICES = ("order", "restaurant", "courier", "campaign")
# The provider for which nobody has stated a settle window.
VAGUE = "vague"


def add_providers(world, chance):
    """Every kind: with no keys, short-lived or lasting ones, by each way of looking up."""
    lifetimes = {"keyless": None, "brief": 400, "lasting": DAY}
    providers = {
        f"{keys}_{lookup}": PlainProvider(
            keys=bool(lifetime),
            key_lifetime=lifetime or DAY,
            lookup=lookup,
            list_lag=chance.choice([0, LONGEST_LAG]),
            page_size=chance.choice([1, 2, 100]),
        )
        for (keys, lifetime), lookup in itertools.product(
            lifetimes.items(), ["reference", "amount", "none"]
        )
    } | {VAGUE: PlainProvider(keys=False)}
    world.sandbox.endpoints.update(providers)
    world.configure(**world.sandbox.config("http://sandbox.invalid"))
    limits = {"max_in_flight": 500}
    world.configure(
        services=dict.fromkeys(SERVICES, limits),
        providers=dict.fromkeys([*providers, "wallet"], limits | {"recheck_after": [HOUR]}),
    )
    world.configure(providers={VAGUE: {"settle_window": None}})
    return providers


def add_bad_weather(world, chance, providers):
    """Faults that pass. They strike at random until they are taken away."""

    def sometimes(service, **how):
        world.fail(service, rate=chance.uniform(0.01, 0.07), **how)

    for name in (*SERVICES, *providers, "wallet"):
        call = None if name in SERVICES else "send"
        sometimes(name, call=call, effect="done", hang_up=True)
        sometimes(name, call=call, effect="done", status=502)
        sometimes(name, call=call, effect="done", lands_after=LATEST_LANDING, delay=60)
        sometimes(name, call=call, effect="done", lands_after=chance.uniform(1, 60), status=504)
        sometimes(name, status=503)
        sometimes(name, delay=60)
        sometimes(name, status=429, headers={"Retry-After": "45"})
        if name not in SERVICES:
            sometimes(name, call="send", effect="done", status=200, body="<html>")
            sometimes(name, call="send", effect="pending")
            sometimes(name, call="send", effect="pending", hang_up=True)
            sometimes(name, call="look", status=200, body="<html>")


@dataclass
class Order:
    """One order's requests, and what the customer is due. Worked out apart from the portal."""

    order_id: str
    payments: list[PaymentDetails]
    requests: list = field(default_factory=list)  # In order of first arrival.
    too_much: list = field(default_factory=list)  # Those that must be turned down.
    due: dict[str, int] = field(default_factory=dict)  # By payment id.
    cancellation: CancellationRequest | None = None


def draw_order(chance, order_id, providers):
    payments = [
        PaymentDetails(chance.choice([*providers]), f"{order_id}/{n}", chance.choice([100, 455]))
        for n in range(chance.choice([0, 1, 1, 1, 1, 1, 1, 2, 2, 3]))
    ]
    order = Order(order_id, payments, due={each.payment_id: 0 for each in payments})
    common = {"order_id": order_id, "currency": "TRY", "customer_id": "c-1"}

    for n in range(chance.choice([0, 0, 0, 0, 0, 1, 2, 4]) if payments else 0):
        # Equal amounts are the hard case for a provider that keeps no reference.
        payment, amount = payments[0], chance.choice([25, 25, 50, 60])
        request = PartialRefundRequest(
            request_id=f"r{n}", amount=amount, payments=(payment,), **common
        )
        order.requests.append(request)
        if order.due[payment.payment_id] + amount > payment.amount:
            order.too_much.append(request)
        else:
            order.due[payment.payment_id] += amount

    if not order.requests or chance.random() < 0.6:
        order.cancellation = CancellationRequest(
            payments=tuple(payments),
            restaurant_id="r-1",
            cause="platform",
            food_total=1000,
            courier_id=chance.choice(["", "k-1"]),
            courier_fee=35,
            benefits=chance.choice([(), (Benefit("coupon", 50),)]),
            wallet_consent=chance.random() < 0.7,
            **common,
        )
        order.requests.append(order.cancellation)
        order.due = {each.payment_id: each.amount for each in payments}
    return order
