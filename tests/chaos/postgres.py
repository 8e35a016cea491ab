"""A PostgreSQL server of the tests' own, which they are free to crash."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psycopg

from tests.site import eventually, free_port


def find_programs():
    """The folder that holds `initdb` and the rest, or None."""
    folders = os.get_exec_path()
    if shutil.which("pg_config"):
        folders.insert(0, subprocess.check_output(["pg_config", "--bindir"], text=True).strip())
    initdb = shutil.which("initdb", path=os.pathsep.join(folders))
    return Path(initdb).resolve().parent if initdb else None


class Postgres(ExitStack):
    def __init__(self, programs):
        super().__init__()
        self.programs, self.port = programs, free_port()
        self.url = f"postgres://postgres@127.0.0.1:{self.port}/postgres"
        self.data = self.enter_context(tempfile.TemporaryDirectory(prefix="ops-portal-postgres-"))
        self.as_owner = {"cwd": self.data}
        if os.geteuid() == 0:  # The server refuses to run as root.
            shutil.chown(self.data, "postgres")
            self.as_owner["user"] = "postgres"
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale"]
        self.run("initdb", *options, "--no-sync", self.data, **self.as_owner)
        self.callback(self.crash)
        self.start()

    def run(self, program, *args, **options):
        command = [self.programs / program, *args]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout

    def start(self):
        # The tests crash the server and not the machine, so the page cache keeps every commit.
        settings = ["--listen_addresses=127.0.0.1", "--unix_socket_directories=", "--fsync=off"]
        self.server = subprocess.Popen(
            [self.programs / "postgres", "-D", self.data, "-p", str(self.port), *settings],
            **self.as_owner,
        )
        eventually(self.is_up)

    def is_up(self):
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True

    def crash(self):
        """Every server process quits on the spot. The next start recovers from the log."""
        self.server.send_signal(signal.SIGQUIT)
        self.server.wait()

    def back_up(self, database_url):
        return self.run("pg_dump", "--format=custom", database_url)

    def restore(self, database_url, backup):
        with psycopg.connect(self.url, autocommit=True) as server:
            server.execute(f"DROP DATABASE {database_url.rpartition('/')[2]} WITH (FORCE)")
        self.run("pg_restore", "--create", "--dbname", self.url, input=backup)
