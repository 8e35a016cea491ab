"""Finance's long jobs, as users start them, at one size and at ten times that."""

import csv
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import urlencode

import psycopg
from django.apps import apps
from django.utils import timezone

from tests.benchmarks.harness import megabytes, report, submit
from tests.benchmarks.scale import MODELS, NAMES, SIGN_IN
from tests.site import ROOT, Site, eventually

SIZES = (10_000, 100_000)
ORIGINALS = 100
STRIDE = 10_000  # Between the row ids of one copy and the next.


def connect(site):
    if url := site.env.get("DATABASE_URL"):
        return psycopg.connect(url, autocommit=True, options="-c session_replication_role=replica")
    database = sqlite3.connect(site.home / "ops.sqlite3", isolation_level=None, timeout=30)
    database.execute("PRAGMA cache_size = -500000")
    return database


def fill(site, database, size):
    """Real orders, multiplied. One restaurant has nine in ten, and the others one each."""
    submit(site, ORIGINALS - 10)
    for number in range(10):
        submit(site, 1, f"small-{number}", restaurant_id=f"small-{number}")
    worker = site.start("worker")
    unfinished = "SELECT count(*) FROM sagas_saga WHERE closed_at IS NULL"
    eventually(lambda: not database.execute(unfinished).fetchone()[0])
    worker.terminate()
    worker.wait()
    models = [apps.get_model(name) for name in MODELS if name != "sagas.Attempt"]

    def value(field):
        column = f'"{field.column}"'
        renamed = f"substr(n || '-' || {column}, 1, {field.max_length})"
        if field.primary_key or field.related_model in models:
            return f"{column} + n * {STRIDE}"
        if field.name in ("restaurant_id", "payee_id"):
            return f"CASE {column} WHEN 'r-17' THEN {column} ELSE {renamed} END"
        return renamed if field.name in NAMES else column

    copies = f"SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n + 1 < {size // ORIGINALS}"
    for model in models:
        table, fields = model._meta.db_table, model._meta.concrete_fields
        columns = ", ".join(f'"{field.column}"' for field in fields)
        database.execute(
            f"WITH RECURSIVE copies(n) AS ({copies}) INSERT INTO {table} ({columns})"
            f" SELECT {', '.join(map(value, fields))} FROM copies, {table} WHERE id < {STRIDE}"
        )
    if "DATABASE_URL" in site.env:
        database.execute("VACUUM ANALYZE")


def write_report(database, path):
    """As Stripe would, with one refund in a hundred left out and one misstated."""
    refunds = database.execute(
        "SELECT provider_refund_id, amount, paid_at FROM refunds_repayment ORDER BY id"
    )
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["created_utc", "currency", "gross", "reporting_category", "source_id"])
        for number, (refund_id, amount, paid_at) in enumerate(refunds):
            if number % 100:
                gross = f"-{amount // 100}.{int(number % 100 == 1)}0"
                writer.writerow([paid_at, "try", gross, "refund", refund_id])


class Clerk:
    def __init__(self, site):
        self.site, self.today = site, timezone.localdate()
        session = site.manage("shell", "--command", SIGN_IN).split()[-1]
        self.opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        self.opener.addheaders = [("Cookie", f"sessionid={session}; csrftoken={'x' * 32}")]

    def open(self, path, form=None):
        url = f"{self.site.url}/admin/compensation/period/{path}"
        return self.opener.open(url, form and urlencode(form).encode())

    def read(self, path, form=None):
        with self.open(path, form) as page:
            return page.read().decode()

    def close_period(self):
        hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', self.read("close/"))
        self.read("close/", dict(hidden) | {"last_day": self.today, "reason": "Benchmark"})
        while "Ask for approval" not in self.read("1/change/"):
            time.sleep(0.25)

    def export(self, extension):
        with self.open(f"exports/?file=refunds.{extension}") as download:
            while download.read(1 << 20):
                pass


def measure(job, pid):
    """Seconds that `job` takes, and the most megabytes that the process holds meanwhile."""
    started, peak = time.monotonic(), 0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(job)
        while not wait([running], 0.1).done:
            with suppress(OSError, ValueError):  # It has just ended.
                peak = max(peak, megabytes(pid))
        running.result()
    return time.monotonic() - started, peak


def measure_command(site, *args):
    command = [sys.executable, ROOT / "manage.py", *args, "--verbosity=0"]
    with subprocess.Popen(command, env=site.env, stdout=subprocess.DEVNULL) as process:
        figures = measure(process.wait, process.pid)
    assert process.returncode == 0
    return figures


def figures_at(size):
    with (
        tempfile.TemporaryDirectory() as home,
        Site(Path(home)) as site,
        closing(connect(site)) as database,
    ):
        site.configure(site={"log_level": "error"})
        server, clerk, file = site.serve(), Clerk(site), site.home / "report.csv"
        fill(site, database, size)
        write_report(database, file)
        figures = {
            "Close a period": measure(clerk.close_period, server.pid),
            "Refund register, CSV": measure(lambda: clerk.export("csv"), server.pid),
            "Refund register, XLSX": measure(lambda: clerk.export("xlsx"), server.pid),
            "import_report": measure_command(site, "import_report", "keyed", file),
            "audit": measure_command(site, "audit"),
        }
        matched = "SELECT count(*) FROM reconciliation_finding WHERE result = 'matched'"
        assert database.execute(matched).fetchone()[0] == size * 0.98
        return figures


def run():
    small, large = map(figures_at, SIZES)
    for job, (seconds, peak) in large.items():
        seconds_before, peak_before = small[job]
        report(
            f"{job}, {SIZES[1]:,} orders",
            seconds,
            f"s, {seconds / seconds_before:.1f} times the {seconds_before:.2f} s at {SIZES[0]:,};"
            f" {peak:.0f} MB against {peak_before:.0f} MB",
        )
