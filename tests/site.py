"""An installation made of real processes: `serve`, `worker` and the sandbox over HTTP."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import quote, urlsplit

import psycopg

from ops_portal.sandbox import Sandbox
from ops_portal.sandbox.server import as_toml, serving
from tests.world import merged

ROOT = Path(__file__).resolve().parent.parent
QUICK = {"retry": {"first_delay": 0.1, "max_delay": 0.5}, "circuit": {"probe_every": 0.2}}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, timeout=60):
    """Waits for `condition()` to be true, and returns it."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


@contextmanager
def scratch_database(server_url):
    """A new database on a PostgreSQL server, as its address."""
    name = f"ops_test_{uuid.uuid4().hex}"
    with psycopg.connect(server_url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
    try:
        yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
    finally:
        with psycopg.connect(server_url, autocommit=True) as server:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")


class Site(ExitStack):
    """Migrated and ready to start, on `postgres`, the server in DATABASE_URL, or SQLite."""

    def __init__(self, home, postgres=None):
        super().__init__()
        self.home, self.sandbox = home, Sandbox()
        self.record, self.fail = self.sandbox.record, self.sandbox.fail
        self.sandbox_url = self.enter_context(serving(self.sandbox))
        self.env = os.environ | {
            "DJANGO_SETTINGS_MODULE": "ops_portal.settings",
            "OPS_PORTAL_HOME": str(home),
            "OPS_PORTAL_CONFIG": str(home / "config.toml"),
        }
        if (postgres := postgres or os.environ.get("DATABASE_URL", "")).startswith("postgres"):
            self.env["DATABASE_URL"] = self.enter_context(scratch_database(postgres))
        else:
            self.env.pop("DATABASE_URL", None)
        self.tables = self.sandbox.config(self.sandbox_url)
        self.configure(**QUICK)
        self.manage("migrate")
        self.key = self.manage("create_api_key", "tests").split()[-1]

    def configure(self, **changes):
        """For the processes that start from now on."""
        self.tables = merged(self.tables, changes)
        (self.home / "config.toml").write_text(as_toml(self.tables))

    def manage(self, *args):
        command = [sys.executable, ROOT / "manage.py", *args]
        done = subprocess.run(command, env=self.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def start(self, *args, **env):
        process = subprocess.Popen([sys.executable, ROOT / "manage.py", *args], env=self.env | env)
        self.callback(process.wait, 60)
        self.callback(process.terminate)
        return process

    def serve(self):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        process = self.start("serve", "--port", str(port))
        eventually(self.is_up)
        return process

    def is_up(self):
        try:
            return self.request("/healthz")[0] == 200
        except OSError:
            return False

    def request(self, path, body=None):
        """The status and the JSON body."""
        data = None if body is None else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {self.key}", "Content-Type": "application/json"}
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            reply = direct.open(urllib.request.Request(self.url + path, data, headers), timeout=60)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            return reply.status, json.load(reply)

    def status(self, order_id="IZM-1"):
        return self.request(f"/api/v1/orders/{quote(order_id, safe='')}")[1]
