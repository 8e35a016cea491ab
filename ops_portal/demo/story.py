"""The storm as the demo tells it: faster, and with a few orders that truly need a person."""

from typing import Any

from ops_portal.sandbox import Sandbox, storm
from ops_portal.sandbox.endpoints import CompanyService

SPEED_UP = 60
TIMEOUT = 2
PROVIDERS = ["keyed", "keyless"]


def prepare(sandbox: Sandbox) -> list[storm.Order]:
    """The requests to replay. The sandbox is left with its faults switched on."""
    orders = storm.orders(sandbox, PROVIDERS, seed=1)
    meal_card, closed_card, to_wallet, refunded, no_stage, no_pos, delivered = orders[20:195:25]

    meal_card["payments"][0] |= {"provider": "meal_card", "label": "Meal card"}
    to_wallet["wallet_consent"] = True
    for order in (closed_card, to_wallet):
        [payment] = order["payments"]
        refusal = {"code": "cannot_receive", "message": "The card has been closed."}
        sandbox.fail(
            payment["provider"],
            call="send",
            subject=payment["payment_id"],
            status=422,
            body=refusal,
        )
    [payment] = refunded["payments"]
    sandbox.record.add_refund(
        provider=payment["provider"],
        payment_id=payment["payment_id"],
        amount=3000,
        currency="TRY",
        reference=None,
        status="succeeded",
        created_at=sandbox.clock(),
    )

    sandbox.fail("restaurant", subject=no_stage["order_id"], effect="done", body={})
    no_pos["restaurant_service"] = "second_pos"
    sandbox.endpoints["second_pos"] = CompanyService(("stop",))
    sandbox.fail("second_pos", status=401, body={"code": "token_expired"})
    sandbox.fail("order", subject=delivered["order_id"], status=422, body={"code": "delivered"})

    storm.break_things(sandbox, PROVIDERS, TIMEOUT)
    return orders


def config(sandbox: Sandbox, url: str) -> dict[str, Any]:
    tables = sandbox.config(url)
    for table in [*tables["services"].values(), *tables["providers"].values()]:
        table["timeout"] = TIMEOUT
    for name in PROVIDERS:
        tables["providers"][name]["settle_window"] /= SPEED_UP
    tables["providers"]["meal_card"] = {"kind": "manual"}
    return tables | {
        "site": {"log_level": "error"},
        "retry": {"first_delay": 30 / SPEED_UP, "max_delay": 900 / SPEED_UP},
        "circuit": {"probe_every": 30 / SPEED_UP},
    }


def is_settled(status: dict[str, Any]) -> bool:
    """Nothing more will happen to the order unless a person acts."""
    busy = ("pending", "running", "unknown")
    return not any(step["state"] in busy and not step["needs_person"] for step in status["steps"])
