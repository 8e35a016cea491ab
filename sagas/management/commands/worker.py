import resource
from typing import Any

from sagas.management.base import MigratedCommand
from sagas.supervisor import supervise


class Command(MigratedCommand):
    help = "Runs the django-q2 cluster under its supervisor. Start any number, on any host."

    def handle(self, *args: Any, **options: Any) -> None:
        # Each call in flight holds a socket, and the usual soft limit is 1,024 or less.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        ceiling = 10_000 if hard == resource.RLIM_INFINITY else hard
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, ceiling), hard))
        self.stdout.write("Workers are starting. SIGTERM or Ctrl-C stops them after their calls.")
        self.stdout.flush()
        supervise()
