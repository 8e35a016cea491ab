"""Five-step sagas stored and drained a second, here and on other engines."""

import os
import subprocess
import sys
from contextlib import ExitStack

import psycopg

from ops_portal.sandbox import Sandbox
from ops_portal.sandbox.server import serving
from tests.benchmarks.harness import drain_rate, our_drain_rate, portal, report
from tests.site import ROOT, scratch_database

RUNS = 3
# Enough to keep each engine busy for about ten seconds.
SAGAS = {"ours": 5000, "DBOS": 1000, "Procrastinate": 1000, "PgQueuer": 5000}
UNFINISHED = {
    "DBOS": "SELECT FROM dbos.workflow_status WHERE status <> 'SUCCESS'",
    "Procrastinate": "SELECT FROM procrastinate_jobs WHERE status <> 'succeeded'",
    "PgQueuer": "SELECT FROM pgqueuer",
}


def peer(name):
    sandbox, count = Sandbox(), SAGAS[name]
    sandbox.latency = 0.1
    with ExitStack() as stack:
        database = stack.enter_context(scratch_database(os.environ["DATABASE_URL"]))
        env = os.environ | {
            "DATABASE_URL": database,
            "SANDBOX_URL": stack.enter_context(serving(sandbox)),
        }
        command = [sys.executable, "-m", f"tests.benchmarks.peers.on_{name.lower()}"]
        stored = subprocess.check_output([*command, "enqueue", str(count)], env=env, cwd=ROOT)

        def start_workers():
            for _ in range(2):
                worker = subprocess.Popen([*command, "work"], env=env, cwd=ROOT)
                stack.callback(worker.wait)
                stack.callback(worker.kill)

        watcher = psycopg.connect(database, autocommit=True)
        return float(stored), drain_rate(sandbox, watcher, count, UNFINISHED[name], start_workers)


def ours(count=SAGAS["ours"], lookup="none"):
    with portal(lookup) as site:
        return our_drain_rate(site, count)


def run():
    if not os.environ.get("DATABASE_URL"):  # The peers need PostgreSQL.
        stored, drained = zip(*(ours() for _ in range(RUNS)), strict=True)
        report("Drain: Ops Portal", list(drained), "sagas/s")
        report("Intake: Ops Portal", list(stored), "sagas/s")
        return
    contenders = {
        "Ops Portal": ours,
        "Ops Portal, with a lookup before each refund": lambda: ours(lookup="reference"),
        "Ops Portal, with ten times the backlog": lambda: ours(10 * SAGAS["ours"]),
        **{name: lambda name=name: peer(name) for name in UNFINISHED},
    }
    # In turns, so that a slow spell of the machine falls on all alike.
    rounds = [{name: measure() for name, measure in contenders.items()} for _ in range(RUNS)]
    drained = {
        name: report(f"Drain: {name}", [each[name][1] for each in rounds], "sagas/s")
        for name in contenders
    }
    us = drained["Ops Portal"]
    report(
        "  over the better of DBOS and Procrastinate",
        us / max(drained["DBOS"], drained["Procrastinate"]),
        "x",
    )
    report("  over PgQueuer", us / drained["PgQueuer"], "x")
    report(
        "  with ten times the backlog", drained["Ops Portal, with ten times the backlog"] / us, "x"
    )
    for name in ("Ops Portal", "DBOS"):
        report(f"Intake: {name}", [each[name][0] for each in rounds], "sagas/s")
