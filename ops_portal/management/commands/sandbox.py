import contextlib
import signal
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from ops_portal.sandbox import Sandbox
from ops_portal.sandbox.server import as_toml, serving


class Command(BaseCommand):
    help = "Serves the fake services and providers, and prints a configuration that uses them."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8001)
        parser.add_argument("--latency", type=float, default=0, help="seconds before each reply")

    def handle(self, *args: Any, port: int, latency: float, **options: Any) -> None:
        sandbox = Sandbox()
        sandbox.latency = latency
        try:
            with serving(sandbox, port) as url, contextlib.suppress(KeyboardInterrupt):
                self.stdout.write(
                    f"# The sandbox is at {url}. What it did: {url}/_sandbox/record\n"
                )
                self.stdout.write(as_toml(sandbox.config(url)))
                self.stdout.flush()
                signal.pause()
        except OSError as error:
            raise CommandError(f"Cannot listen on port {port}: {error}") from None
