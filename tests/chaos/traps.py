"""Runs inside `manage.py worker`: says which process is which, and springs the test's traps.

A trap is a file named after a step and a moment. The first process to get there takes it.
"""

import os
import signal
from enum import StrEnum
from pathlib import Path

from django.apps import AppConfig
from django.conf import settings

from sagas.states import Call


class Moment(StrEnum):
    CLAIM = "claim"  # Inside the claim's transaction, with the service locked.
    LOOKED = "looked"  # Inside the transaction that records a lookup, just before it commits.
    BEFORE = "before"  # The intent is committed, and the call has not left.
    AFTER = "after"  # The reply is in hand, and nothing is written.
    WRITE = "write"  # Inside the transaction that records the reply, just before it commits.


class Blow(StrEnum):
    KILL_HOST = "kill-host"
    FREEZE_HOST = "freeze-host"
    FREEZE_PROCESS = "freeze-process"


def trap_file(home, step, moment):
    return home / f"trap-{step}-{moment}"


class Traps(AppConfig):
    name = "tests.chaos"

    def ready(self):
        self.supervisor = os.getpid()
        self.roster = Path(os.environ["CHAOS_ROSTER"])
        self.name_processes()
        self.lay_traps()

    def name_processes(self):
        from django_q import cluster

        def announcing(role, function):
            def announce(*args, **kwargs):
                with self.roster.open("a") as roster:
                    print(role, os.getpid(), file=roster)
                return function(*args, **kwargs)

            return announce

        cluster.Cluster.start = announcing("main", cluster.Cluster.start)
        cluster.Sentinel.start = announcing("sentinel", cluster.Sentinel.start)
        for role in ("pusher", "worker", "monitor"):
            setattr(cluster, role, announcing(role, getattr(cluster, role)))

    def lay_traps(self):
        from sagas import caller
        from sagas.store import claiming, recording

        rules_of, make_call, conclude = claiming.rules_of, caller.make_call, recording.conclude

        def trapped_claim(step):
            self.spring(step, Moment.CLAIM)
            return rules_of(step)

        async def trapped_call(claim, http):
            if claim.call != Call.SEND:
                return await make_call(claim, http)
            self.spring(claim.step, Moment.BEFORE)
            report = await make_call(claim, http)
            self.spring(claim.step, Moment.AFTER)
            return report

        def trapped_write(reports, *args, **kwargs):
            conclude(reports, *args, **kwargs)
            for report in reports:
                self.spring(
                    report.step, Moment.WRITE if report.call == Call.SEND else Moment.LOOKED
                )

        claiming.rules_of, caller.make_call = trapped_claim, trapped_call
        recording.conclude = trapped_write

    def spring(self, step, moment):
        trap = trap_file(settings.HOME, step.name, moment)
        try:
            blow = Blow(trap.read_text())
            trap.rename(self.roster.with_suffix(f".sprung-{os.getpid()}"))
        except FileNotFoundError:
            return
        signum = signal.SIGKILL if blow == Blow.KILL_HOST else signal.SIGSTOP
        if blow == Blow.FREEZE_PROCESS:
            signal.raise_signal(signum)
        else:
            os.kill(self.supervisor, signum)
            os.killpg(0, signum)
