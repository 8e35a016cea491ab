"""What docs/deployment.md promises of several hosts, and of a restore."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psycopg
import pytest

from tests.site import Site, eventually
from tests.world import cancellation

pytestmark = pytest.mark.skipif(
    not os.environ.get("DATABASE_URL", "").startswith("postgres"), reason="needs PostgreSQL"
)


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as site:
        site.serve()
        yield site
        assert "in order" in site.manage("audit")


def query(site, sql):
    with psycopg.connect(site.env["DATABASE_URL"]) as database:
        return database.execute(sql).fetchall()


def start_host(site, name, offset):
    """Workers with a home, and so a secret key, of their own, whose clock is `offset` off."""
    source, library = Path(__file__).with_name("skew.c"), site.home / f"{name}.so"
    subprocess.check_call(["cc", "-shared", "-fPIC", f"-DSKEW={offset}", "-o", library, source])
    clock = {"LD_PRELOAD": str(library)}
    tell_time = [
        sys.executable,
        "-c",
        "import datetime; print(datetime.datetime.now().timestamp())",
    ]
    shown = subprocess.check_output(tell_time, env=os.environ | clock)
    assert float(shown) == pytest.approx(time.time() + offset, abs=30)
    return site.start("worker", OPS_PORTAL_HOME=str(site.home / name), **clock)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_hosts_an_hour_ahead_and_behind_keep_leases_and_settle_windows(site):
    site.configure(providers={"keyless": {"timeout": 2, "settle_window": 8}})
    start_host(site, "ahead", 3600)
    start_host(site, "behind", -3600)
    eventually(lambda: len(query(site, "SELECT name FROM sagas_worker")) >= 4)

    # By its own clock, a host would take over these calls, and send these refunds again too soon.
    site.fail("courier", effect="done", delay=5)
    orders = [f"o{n}" for n in range(8)]
    for order_id in orders:
        late = {"effect": "done", "lands_after": 5, "hang_up": True, "times": 1}
        site.fail("keyless", call="send", subject=f"pay-{order_id}", **late)
        site.request("/api/v1/cancellations", cancellation(order_id, "keyless"))
    eventually(lambda: all(site.status(each)["state"] == "completed" for each in orders))

    assert [site.record.paid(f"pay-{each}") for each in orders] == [[45500]] * len(orders)
    assert site.record.calls["keyless", "send"] == len(orders)
    assert site.record.calls["courier", "release"] == len(orders)
    assert site.request("/readyz")[0] == 200


@pytest.mark.skipif(not shutil.which("pg_dump"), reason="needs pg_dump")
def test_after_a_restore_and_a_replay_nobody_is_paid_twice(site):
    def is_paid(status):
        return status["customer"]["refund_status"] == "paid"

    def work_until_paid():
        worker = site.start("worker")
        eventually(lambda: all(is_paid(site.status(each)) for each in requests))
        worker.terminate()
        worker.wait(60)

    database, backup = site.env["DATABASE_URL"], site.home / "backup"
    requests = {name: cancellation(name, "keyless") for name in ("before", "after")}
    site.request("/api/v1/cancellations", requests["before"])
    subprocess.run(["pg_dump", "--format=custom", f"--file={backup}", database], check=True)
    site.request("/api/v1/cancellations", requests["after"])
    work_until_paid()

    restore = ["pg_restore", "--clean", "--single-transaction", f"--dbname={database}", backup]
    subprocess.run(restore, check=True)
    replies = [site.request("/api/v1/cancellations", each)[0] for each in requests.values()]
    assert replies == [200, 202]
    work_until_paid()
    assert [site.record.paid(f"pay-{each}") for each in requests] == [[45500], [45500]]
