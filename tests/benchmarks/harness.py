import os
import sqlite3
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import psycopg

from tests.site import Site, eventually
from tests.world import cancellation

SERVICES = ["order", "restaurant", "courier", "campaign"]


def report(what, values, unit):
    """Prints the median, with each run if there were several, and returns it."""
    values = values if isinstance(values, list) else [values]
    median = statistics.median(values)
    runs = f"  ({', '.join(f'{value:.0f}' for value in values)})" if len(values) > 1 else ""
    print(f"{what:<62} {median:9.{2 if median < 10 else 0}f} {unit}{runs}", flush=True)
    return median


@contextmanager
def portal(lookup="none"):
    """A served installation at the default policy, whose services answer in 100 ms."""
    with tempfile.TemporaryDirectory() as home, Site(Path(home)) as site:
        site.sandbox.latency = 0.1
        site.configure(
            site={"log_level": "error"},
            retry=None,
            circuit=None,
            services={name: {"max_in_flight": 400} for name in SERVICES},
            providers={"keyed": {"max_in_flight": 400, "lookup": lookup}},
        )
        site.serve()
        yield site


def connect(site):
    """To the site's own database."""
    if url := site.env.get("DATABASE_URL"):
        return psycopg.connect(url, autocommit=True)
    return closing(sqlite3.connect(site.home / "ops.sqlite3", isolation_level=None, timeout=60))


def submit(site, count, prefix="order", **fields):
    """Cancels through the batch endpoint, four batches at a time, and returns the rate."""
    requests = [cancellation(f"{prefix}-{number}", **fields) for number in range(count)]

    def post(first):
        batch = {"cancellations": requests[first : first + 500]}
        _, reply = site.request("/api/v1/cancellations/batch", batch)
        assert {each["status"] for each in reply["results"]} == {202}, reply

    started = time.monotonic()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(post, range(0, count, 500)))
    return count / (time.monotonic() - started)


def drain_rate(sandbox, connection, count, unfinished, start_workers):
    """Sagas a second, from the first call until `unfinished` selects nothing."""
    with connection as database:
        if isinstance(database, psycopg.Connection):
            database.execute("ANALYZE")
            database.execute("CHECKPOINT")
        before = sandbox.record.calls.total()
        start_workers()
        while sandbox.record.calls.total() == before:
            time.sleep(0.002)
        started = time.monotonic()
        eventually(lambda: sandbox.record.calls.total() >= before + 5 * count, timeout=3600)
        while database.execute(f"SELECT EXISTS ({unfinished})").fetchone()[0]:
            time.sleep(0.01)
        return count / (time.monotonic() - started)


def our_drain_rate(site, count, prefix="order"):
    """Stores `count` sagas and drains them. Returns both rates."""
    stored = submit(site, count, prefix)
    unfinished = f"SELECT 1 FROM sagas_saga WHERE closed_at IS NULL AND subject LIKE '{prefix}-%'"
    workers = []
    drained = drain_rate(
        site.sandbox,
        connect(site),
        count,
        unfinished,
        lambda: workers.append(site.start("worker")),
    )
    workers[0].terminate()
    workers[0].wait()
    assert all(site.record.paid(f"pay-{prefix}-{number}") == [45500] for number in range(count))
    return stored, drained


def family(pid):
    """A process and its descendants. This and the next two read Linux's /proc."""
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid, *(each for child in children for each in family(int(child)))]


def cpu_seconds(pid):
    stats = (Path(f"/proc/{each}/stat").read_text().split() for each in family(pid))
    return sum(int(stat[13]) + int(stat[14]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def megabytes(pid):
    """Proportional set size, which counts the pages that forks share only once."""
    rollups = (Path(f"/proc/{each}/smaps_rollup").read_text().split() for each in family(pid))
    return sum(int(words[words.index("Pss:") + 1]) for words in rollups) / 1024
