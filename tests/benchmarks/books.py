"""Finance's long jobs, as users start them, at one size and at ten times that."""

import csv
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlencode

from django.utils import timezone

from tests.benchmarks.harness import connect, megabytes, report, submit
from tests.benchmarks.scale import SIGN_IN, copy
from tests.site import ROOT, Site, eventually

SIZES = (10_000, 100_000)


def fill(site, database, size):
    """Real orders, a hundred times over. One restaurant has nine in ten."""
    submit(site, size * 9 // 1000)
    for number in range(size // 1000):
        submit(site, 1, f"small-{number}", restaurant_id=f"small-{number}")
    worker = site.start("worker")
    unfinished = "SELECT count(*) FROM sagas_saga WHERE closed_at IS NULL"
    eventually(lambda: not database.execute(unfinished).fetchone()[0], timeout=600)
    worker.terminate()
    worker.wait()
    copy(database, 1, 99)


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
        with self.open(f"exports/?first_day=2000-01-01&file=refunds.{extension}") as download:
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
        connect(site) as database,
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
