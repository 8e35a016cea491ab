import resource
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from sagas.supervisor import supervise


class Command(BaseCommand):
    help = "Runs the django-q2 cluster under its supervisor. Start any number, on any host."

    def handle(self, *args: Any, **options: Any) -> None:
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            raise CommandError("The database is not up to date. Run the migrate command first.")
        # Each call in flight holds a socket, and the usual soft limit is 1,024 or less.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        ceiling = 10_000 if hard == resource.RLIM_INFINITY else hard
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, ceiling), hard))
        self.stdout.write("Workers are starting. SIGTERM or Ctrl-C stops them after their calls.")
        self.stdout.flush()
        supervise()
