"""Worker memory over ten minutes of steady work, with some of it failing."""

import time

from tests.benchmarks.harness import megabytes, portal, report, submit


def run():
    with portal("reference") as site:
        site.fail("keyed", call="send", rate=0.1, status=503)
        worker = site.start("worker")
        for minute in range(1, 11):
            for second in range(60):
                started = time.monotonic()
                submit(site, 50, f"{minute}-{second}")
                time.sleep(max(started + 1 - time.monotonic(), 0))
            report(f"Worker memory after {minute} min at 50 sagas/s", megabytes(worker.pid), "MB")
