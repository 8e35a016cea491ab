"""What runs every few seconds must not slow down as finished work piles up."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from refunds.events.sweep import sweep
from tests.production.test_events import SLACK, WEBHOOK

SMALL_TABLES = ("sagas_service", "sagas_worker", "events_")
# Partial indexes: of open work, and of the few promises that an outside refund has covered.
OPEN_WORK = ("saga_open", "step_open", "refund_owed", "repayment_by_others")


@pytest.mark.skipif(connection.vendor != "sqlite", reason="reads SQLite's query plans")
def test_probes_metrics_and_the_sweep_scan_no_history(world):
    world.configure(events={"crm": WEBHOOK, "chat": SLACK})
    world.cancel(provider="unheard-of")
    with CaptureQueriesContext(connection) as captured:
        sweep(now=world.now)
        queries = list(captured)
    for path in ("/readyz", "/metrics"):
        with CaptureQueriesContext(connection) as captured:
            world.client.get(path)
            queries += list(captured)

    scans = []
    for sql in (each["sql"] for each in queries if each["sql"].startswith(("SELECT", "DELETE"))):
        with connection.cursor() as cursor:
            plan = [row[-1] for row in cursor.execute(f"EXPLAIN QUERY PLAN {sql}").fetchall()]
        tables = dict(reversed(pair) for pair in re.findall(r'"(\w+)" ([UV]\d)', sql))
        for line in plan:
            if scan := re.match(r"SCAN (?!CONSTANT)(\w+)", line):
                table = tables.get(scan[1], scan[1])
                # That one walks back from the newest attempt, and stops five minutes ago.
                is_short = table.startswith(SMALL_TABLES) or sql.endswith("DESC LIMIT 1")
                if not (is_short or line.endswith(OPEN_WORK)):
                    scans.append(f"{line}: {sql}")
    assert len(queries) > 20
    assert not scans, "\n".join(scans)
