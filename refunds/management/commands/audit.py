from typing import Any

from django.core.management.base import BaseCommand, CommandError

from refunds.audit import CHECKS


class Command(BaseCommand):
    help = "Checks the books' invariants. Lists each breach, and exits 1 if there is any."

    def handle(self, *args: Any, **options: Any) -> None:
        count = 0
        for number, check in enumerate(CHECKS, 1):
            if options["verbosity"]:
                title = check.__name__.replace("_", " ")
                self.stderr.write(f"[{number}/{len(CHECKS)}] {title}", style_func=str)
            for breach in check():
                self.stdout.write(breach)
                count += 1
        if count:
            raise CommandError(f"Breaches found: {count}.")
        self.stdout.write("The books are in order.")
