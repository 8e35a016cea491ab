"""A bad evening, with one of everything that needs a person."""

from ops_portal.sandbox import storm
from tests.site import eventually
from tests.world import cancellation, partial_refund

CONFIG = {
    "retry": {"max_attempts": 2},
    "circuit": {"failures": 1000},
    "refunds": {"hold_above": {"TRY": 500_000}},
    "providers": {"mealcard": {"kind": "manual"}},
}
KITCHEN = {"restaurant_name": "Karşıyaka Pide", "restaurant_phone": "+90 232 000 0007"}


def cancel(site, *requests):
    status, reply = site.request("/api/v1/cancellations/batch", {"cancellations": requests})
    assert (status, {each["status"] for each in reply["results"]}) == (200, {202}), reply


def wait_until(site, state, *order_ids):
    eventually(lambda: all(site.status(order_id)["state"] == state for order_id in order_ids))


def stage(site):
    orders = storm.orders(site.sandbox, ["keyed"], seed=1, count=24)
    for order in orders[:7]:
        site.fail("keyed", call="send", subject=order["payments"][0]["payment_id"], status=429)
    for order in orders[6:9]:
        site.fail("restaurant", subject=order["order_id"], status=503)
    cancel(site, *orders, cancellation("MEAL-1", "mealcard"), cancellation("BIG-1", amount=900_000))
    site.request("/api/v1/refunds", partial_refund("ayran", 6000, "PART-1"))
    wait_until(site, "stuck", *(order["order_id"] for order in orders[:9]), "MEAL-1", "BIG-1")
    wait_until(site, "completed", orders[-1]["order_id"], "PART-1")
