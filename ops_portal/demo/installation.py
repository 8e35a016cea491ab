"""The portal's own commands, run where they can reach nothing real."""

import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

import ops_portal
from ops_portal.sandbox.server import as_toml

# Only these are passed on, so that no database address, secret or setting can slip through.
HARMLESS_VARIABLES = ("PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "LD_LIBRARY_PATH")
COMMAND = (sys.executable, "-m", "ops_portal")


class Installation(ExitStack):
    """Leaving it stops its processes and removes its home."""

    def __init__(self, config: dict[str, Any], port: int) -> None:
        super().__init__()
        self.port, self.url, self.key = port, f"http://127.0.0.1:{port}", ""
        self.home = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="ops-portal-demo-")))
        (self.home / "config.toml").write_text(as_toml(config))
        self.env = {name: os.environ[name] for name in HARMLESS_VARIABLES if name in os.environ} | {
            "OPS_PORTAL_HOME": str(self.home),
            "OPS_PORTAL_CONFIG": str(self.home / "config.toml"),
            "PYTHONPATH": str(Path(ops_portal.__file__).parent.parent),
        }
        self.log = self.home / "log"
        self.processes: list[subprocess.Popen[bytes]] = []

    def run(self, *args: str) -> str:
        done = subprocess.run(
            [*COMMAND, *args], env=self.env, cwd=self.home, capture_output=True, text=True
        )
        if done.returncode:
            raise CommandError(f"{args[0]} failed:\n{done.stderr}")
        return done.stdout

    def start(self) -> None:
        self.key = self.run("create_api_key", "demo").split()[-1]
        for args in (["serve", "--port", str(self.port)], ["worker"]):
            with self.log.open("ab") as log:
                # In a session of its own, so that Ctrl-C reaches it once, through us.
                process = subprocess.Popen(
                    [*COMMAND, *args],
                    env=self.env,
                    cwd=self.home,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            self.processes.append(process)
            self.callback(process.wait)
            self.callback(process.terminate)
        while not self._answers():
            self.require_running()
            time.sleep(0.1)

    def require_running(self) -> None:
        if any(process.poll() is not None for process in self.processes):
            raise CommandError(f"The portal stopped:\n{self.log.read_text()[-2000:]}")

    def request(self, path: str, body: Any = None) -> Any:
        request = urllib.request.Request(
            self.url + path,
            None if body is None else json.dumps(body).encode(),
            {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"},
        )
        without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with without_proxy.open(request, timeout=60) as reply:
            return json.load(reply)

    def _answers(self) -> bool:
        try:
            return bool(self.request("/healthz"))
        except OSError:
            return False
