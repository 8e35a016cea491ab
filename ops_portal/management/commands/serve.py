import gc
import os
from importlib import import_module
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandParser
from django.core.wsgi import get_wsgi_application
from django.db import connections
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger


class SiteLogger(Logger):  # type: ignore[misc]
    """Sends gunicorn's own lines through the site's JSON log."""

    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        self.error_log.handlers.clear()
        self.error_log.propagate = True


class Server(BaseApplication):  # type: ignore[misc]
    def __init__(self, **options: Any) -> None:
        self.options = options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        application = get_wsgi_application()
        import_module(settings.ROOT_URLCONF)  # Or each process's first caller would wait for it.
        # As in the workers: what is loaded stays shared, and a batch is not scanned over and over.
        gc.freeze()
        gc.set_threshold(50_000)
        return application


class Command(BaseCommand):
    help = "Runs the production web server: the admin, the API and static files."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--processes", type=int, default=min(os.cpu_count() or 1, 4))

    def handle(self, *args: Any, host: str, port: int, processes: int, **options: Any) -> None:
        connections.close_all()
        Server(
            bind=f"[{host}]:{port}" if ":" in host else f"{host}:{port}",
            workers=processes,
            threads=4,  # Each keeps a database connection.
            preload_app=True,
            graceful_timeout=10,
            logger_class=SiteLogger,
            control_socket_disable=True,
        ).run()
