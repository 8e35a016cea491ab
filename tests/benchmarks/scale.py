"""Pages and draining with a million sagas in the tables, against the same with ten thousand."""

import statistics
import time
from contextlib import closing
from http.client import HTTPConnection

import psycopg
from django.apps import apps

from refunds.search_keys import SearchKey
from tests.benchmarks.drain import ours
from tests.benchmarks.harness import connect, our_drain_rate, portal, report, submit
from tests.site import QUICK, eventually

MODELS = [
    "sagas.Saga",
    "sagas.Step",
    "sagas.Attempt",
    "refunds.Order",
    "refunds.Cancellation",
    "refunds.Payment",
    "refunds.Refund",
    "refunds.Repayment",
    "compensation.Accrual",
]
# Text that tells one order from another. A copy gets its number as a prefix.
NAMES = [
    "subject",
    "order_id",
    "order_key",
    "customer_id",
    "customer_key",
    "payment_id",
    "payment_key",
    "reference",
    "key",
    "provider_refund_id",
    "refund_key",
]
STRIDE = 100_000  # Between the row ids of one copy and the next.

PAGES = [
    "/admin/",
    "/admin/queue/",
    "/admin/queue/cause/?service=keyless&need=refused&error=HTTP+422",
    "/admin/approvals/",
    "/admin/search/?q=3-order-7",
    "/admin/search/?q=c-881",
    "/admin/sagas/saga/",
    "/admin/sagas/saga/?q=3-order-7",
    "/admin/sagas/saga/?status=stuck",
    "/admin/sagas/saga/?status=withdrawn",
    "/admin/sagas/saga/?service=keyless",
    "/admin/sagas/saga/?restaurant=r-105&cause=courier",
    "/admin/sagas/saga/?until=2020-01-01T00:00",
    "/admin/sagas/saga/1/change/",
    "/admin/sagas/saga/7/change/",
    "/admin/refunds/order/7/change/",
    "/admin/refunds/refund/",
    "/admin/refunds/refund/?status=late",
    "/admin/acts/act/",
    "/admin/compensation/accrual/",
    "/admin/compensation/accrual/?q=r-17",
    "/admin/compensation/period/",
    "/admin/compensation/period/roll-forward/",
    "/admin/compensation/statement/",
    "/admin/reconciliation/finding/",
    "/metrics",
    "/readyz",
    "/api/v1/orders/3-order-7",
]

OTHER_ANSWERS = [(503, "/readyz"), (302, "/admin/search/?q=3-order-7")]

SIGN_IN = """
from django.test import Client
client = Client()
client.force_login(User.objects.create_superuser("bench"))
ApiKey.objects.update(scopes=["cancel", "status", "metrics"])
print(client.cookies["sessionid"].value)
"""


def live_through_a_thousand(site, database):
    """Real sagas to copy: one huge restaurant, many retries, and one in a hundred stuck."""
    site.configure(**QUICK)
    site.fail("keyed", rate=0.2, status=503)
    site.fail("keyless", call="send", status=422)
    submit(site, 890)
    for number in range(10):
        submit(site, 10, f"small-{number}", restaurant_id=f"r-{100 + number}")
    submit(site, 10, "stuck", provider="keyless")
    worker = site.start("worker")
    busy = (
        "SELECT count(*) FROM sagas_step WHERE state IN ('pending', 'unknown') AND attention = ''"
    )
    eventually(lambda: not database.execute(busy).fetchone()[0], timeout=600)
    worker.terminate()
    worker.wait()
    site.sandbox.faults.clear()
    site.configure(retry=None, circuit=None)


def copy(database, first, last):
    """Adds copies of the thousand, each two hours older than the one before."""
    models = [apps.get_model(name) for name in MODELS]
    postgres = isinstance(database, psycopg.Connection)
    earlier = "{} - n * interval '2 hours'" if postgres else "datetime({}, (-2 * n) || ' hours')"

    def value(field):
        column = f'"{field.column}"'
        if field.primary_key or field.related_model in models:
            return f"{column} + n * {STRIDE}"
        if field.name in NAMES:
            hyphen = "" if isinstance(field, SearchKey) else "-"
            return f"substr(n || '{hyphen}' || {column}, 1, {field.max_length})"
        is_time = field.get_internal_type() == "DateTimeField"
        return earlier.format(column) if is_time else column

    if postgres:
        database.execute("SET session_replication_role = replica")  # The keys are right by design.
    for model in models:
        table, fields = model._meta.db_table, model._meta.concrete_fields
        columns = ", ".join(f'"{field.column}"' for field in fields)
        database.execute(
            "WITH RECURSIVE copies(n) AS"
            f" (SELECT {first} UNION ALL SELECT n + 1 FROM copies WHERE n < {last})"
            f" INSERT INTO {table} ({columns}) SELECT {', '.join(map(value, fields))}"
            f" FROM copies, {table} WHERE id < {STRIDE} ORDER BY n, id"
        )
        if postgres:
            sequence = f"pg_get_serial_sequence('{table}', 'id')"
            database.execute(f"SELECT setval({sequence}, max(id)) FROM {table}")
    if postgres:
        database.execute("VACUUM ANALYZE")


def lengthen_history(database):
    """Gives the first saga 5,000 more attempts."""
    columns = "step_id, call, verdict, error, detail, started_at, recorded_at, late"
    database.execute(
        f"INSERT INTO sagas_attempt ({columns})"
        f" SELECT 2, {columns.partition(', ')[2]} FROM sagas_attempt ORDER BY id LIMIT 5000"
    )


def page_time(site, session, path):
    headers = {"Cookie": f"sessionid={session}", "Authorization": f"Bearer {site.key}"}
    times = []
    with closing(HTTPConnection(site.url.removeprefix("http://"))) as connection:
        for _ in range(5):
            started = time.monotonic()
            connection.request("GET", path, headers=headers)
            page = connection.getresponse()
            page.read()
            times.append(time.monotonic() - started)
            # No worker is running, and a search with one result goes straight to it.
            assert page.status == 200 or (page.status, path) in OTHER_ANSWERS, (page.status, path)
    return 1000 * statistics.median(times)


def run():
    with portal() as site, connect(site) as database:
        session = site.manage("shell", "--command", SIGN_IN).split()[-1]
        live_through_a_thousand(site, database)
        copy(database, 1, 9)
        lengthen_history(database)
        small = {path: page_time(site, session, path) for path in PAGES}
        copy(database, 10, 999)
        for path in PAGES:
            large = page_time(site, session, path)
            report(path, large, f"ms at a million sagas, {small[path]:.0f} ms at 10,000")

        rounds = [(our_drain_rate(site, 5000, f"new-{run}")[1], ours()[1]) for run in range(3)]
        full = report("Drain, with a million finished sagas", [r[0] for r in rounds], "sagas/s")
        empty = report("Drain, with none, in turns with that", [r[1] for r in rounds], "sagas/s")
        report("  the one over the other", full / empty, "x")
        started = time.monotonic()
        site.manage("audit")
        report("Audit of a million sagas", time.monotonic() - started, "s")
