"""A site whose workers can be killed and frozen, and that leaves no process behind."""

import contextlib
import http.client
import itertools
import os
import select
import signal
import subprocess
import sys

from tests.chaos.traps import trap_file
from tests.site import ROOT, Site, eventually


class Host:
    """One `manage.py worker`: the supervisor, and its cluster in a process group of its own."""

    def __init__(self, roster, env):
        self.roster = roster
        roster.touch()
        # Every descendant inherits the pipe, so it closes when the last of them has ended.
        self.lifeline, inherited = os.pipe()
        self.supervisor = subprocess.Popen(
            [sys.executable, ROOT / "manage.py", "worker"],
            env=env
            | {"DJANGO_SETTINGS_MODULE": "tests.chaos.settings", "CHAOS_ROSTER": str(roster)},
            pass_fds=[inherited],
        )
        os.close(inherited)

    def pids(self, role):
        """The processes that have had that role in the present cluster, oldest first."""
        if role == "supervisor":
            return [self.supervisor.pid]
        words = ("main" + self.roster.read_text().rpartition("main")[2]).split()
        pairs = zip(words[::2], words[1::2], strict=False)
        return [int(pid) for each, pid in pairs if each == role]

    def is_up(self):
        return bool(self.pids("pusher") and self.pids("monitor") and self.pids("worker")[1:])

    def is_gone(self):
        return bool(select.select([self.lifeline], [], [], 0)[0])

    def signal(self, signum):
        """To every process of the host."""
        if not self.is_gone():
            self.supervisor.send_signal(signum)
            for group in self.pids("main"):
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(group, signum)

    def kill(self):
        # Again and again, since a cluster that is just starting may not be on the roster yet.
        eventually(lambda: self.signal(signal.SIGKILL) or self.is_gone())
        self.supervisor.wait()


class Rig(Site):
    def __init__(self, home, postgres=None):
        super().__init__(home, postgres)
        self.hosts, self.numbers = [], itertools.count(1)
        self.callback(self.kill_hosts)
        # Short enough to wait for: a send that is lost here may be repeated eight seconds later.
        self.configure(providers={"keyless": {"timeout": 3, "settle_window": 5}})

    def run_hosts(self, count):
        """Starts workers until that many are running, and returns those."""
        running = [host for host in self.hosts if not host.is_gone()]
        for _ in range(count - len(running)):
            running.append(Host(self.home / f"host-{next(self.numbers)}", self.env))
            self.hosts.append(running[-1])
        eventually(lambda: all(host.is_up() for host in running))
        return running

    def kill_hosts(self):
        while self.hosts:
            host = self.hosts.pop()
            host.kill()
            os.close(host.lifeline)

    def set_trap(self, step, moment, blow):
        draft = self.home / "trap"
        draft.write_text(blow)
        draft.rename(trap_file(self.home, step, moment))

    def await_trap(self):
        """The host and the process that walked into the trap."""
        [sprung] = eventually(lambda: list(self.home.glob("*.sprung-*")))
        [host] = (host for host in self.hosts if host.roster.name == sprung.stem)
        pid = int(sprung.suffix.rpartition("-")[2])
        sprung.unlink()
        return host, pid

    def calm(self):
        """Takes away every fault and trap."""
        self.sandbox.faults.clear()
        self.sandbox.latency = 0
        for trap in [*self.home.glob("trap-*"), *self.home.glob("*.sprung-*")]:
            trap.unlink()

    def cancel(self, requests):
        _, reply = self.request("/api/v1/cancellations/batch", {"cancellations": requests})
        assert {each["status"] for each in reply["results"]} <= {200, 202}, reply

    def await_rest(self, order_id):
        """The order's status, once none of its steps has anything left to do."""

        def is_busy():
            states = {step["state"] for step in self.status(order_id)["steps"]}
            return states & {"pending", "running", "unknown"}

        eventually(lambda: not is_busy(), timeout=120)
        # Asked afresh: a status is read in several queries, and the last write may fall between.
        return self.status(order_id)

    def await_landings(self):
        """Waits until no call is still on its way to the sandbox's record."""
        eventually(lambda: self.look_at_sandbox() and not self.sandbox._delayed)

    def look_at_sandbox(self):
        # Delayed calls land when the sandbox is next asked, which must be on its own thread.
        connection = http.client.HTTPConnection(self.sandbox_url.removeprefix("http://"))
        with contextlib.closing(connection):
            connection.request("GET", "/_sandbox/record")
            return connection.getresponse().read()
