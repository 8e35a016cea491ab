"""How soon work starts, what the API costs, and what workers use."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.harness import cpu_seconds, megabytes, portal, report, submit
from tests.site import eventually
from tests.world import cancellation

ONLY_THE_REFUND = {
    "courier_id": None,
    "benefits": [],
    "restaurant_service": "off",
    "stage": "placed",
}


def first_call(site, prefix):
    """The median time from sending a request until a service is called for it, in ms."""
    waits = []
    with ThreadPoolExecutor(1) as pool:
        for number in range(30):
            order_id, started = f"{prefix}-{number}", time.monotonic()
            reply = pool.submit(site.request, "/api/v1/cancellations", cancellation(order_id))
            while not (
                site.record.deeds.get(order_id) or site.record.refunds.get(f"pay-{order_id}")
            ):
                time.sleep(0.001)
            waits.append(time.monotonic() - started)
            reply.result()
            time.sleep(0.3)
    return 1000 * statistics.median(waits)


def time_requests(what, request):
    def timed(number):
        started = time.monotonic()
        assert request(number)[0] in (200, 202)
        return 1000 * (time.monotonic() - started)

    percentiles = statistics.quantiles(map(timed, range(300)), n=100)
    report(f"{what}, one at a time: p50", percentiles[49], "ms")
    report(f"{what}, one at a time: p99", percentiles[98], "ms")
    with ThreadPoolExecutor(8) as pool:
        started = time.monotonic()
        list(pool.map(timed, range(300, 1300)))
    report(f"{what}, eight at a time", 1000 / (time.monotonic() - started), "requests/s")


def run():
    with portal() as site:
        time_requests(
            "Single POST", lambda n: site.request("/api/v1/cancellations", cancellation(f"one-{n}"))
        )
        time_requests("Order status", lambda n: site.request(f"/api/v1/orders/one-{n}"))

    with portal() as site:
        site.configure(
            services={"off": {"enabled": False}}, providers={"keyless": {"max_in_flight": 400}}
        )
        worker = site.start("worker")
        report("Request to first call, idle", first_call(site, "idle"), "ms")
        before = cpu_seconds(worker.pid)
        time.sleep(10)
        report("Idle workers", 10 * (cpu_seconds(worker.pid) - before), "% of a core")

        site.fail("keyless", effect="done", delay=8)
        submit(site, 2000, "slow", provider="keyless")
        eventually(lambda: site.record.calls["restaurant", "stop"] >= 2030)
        report("Request to first call, behind 2,000 slow refunds", first_call(site, "behind"), "ms")
        report("Worker memory, all processes", megabytes(worker.pid), "MB")

    with portal() as site:
        site.configure(services={name: {"enabled": False} for name in ("off", "order")})
        site.fail("keyless", status=503)
        site.start("worker")
        submit(site, 100_000, "down", provider="keyless", **ONLY_THE_REFUND)
        report("Request to first call, 100,000 on an open circuit", first_call(site, "open"), "ms")
