import math
import time
from argparse import ArgumentParser
from datetime import date
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError

from refunds.reconciliation.importing import Import
from refunds.reconciliation.sheets import BadReport

TELL_EVERY = 2


class Command(BaseCommand):
    help = "Reconciles a provider's report, in CSV or XLSX, and prints the counts."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("provider", help="Its name in the configuration.")
        parser.add_argument(
            "file",
            type=Path,
            help="A Stripe or Adyen report, or the columns refund_id, amount and currency.",
        )
        for option, which in [("--first-day", "first"), ("--last-day", "last")]:
            parser.add_argument(
                option,
                type=date.fromisoformat,
                metavar="YYYY-MM-DD",
                help=f"The {which} day that the report covers. By default its rows tell.",
            )

    def handle(self, provider: str, file: Path, **options: Any) -> None:
        days = {name: options[name] for name in ("first_day", "last_day")}
        self.quiet_until = time.monotonic() + TELL_EVERY if options["verbosity"] else math.inf
        try:
            with file.open("rb") as contents:
                report = Import(provider, contents, file.name, tell=self.tell, **days).run()
        except (BadReport, OSError) as problem:
            raise CommandError(problem) from None
        for result, count in report.counts.items():
            self.stdout.write(f"{result.replace('_', ' ')}: {count}")
        self.stdout.write(f"rows imported before: {report.known_rows}")
        self.stdout.write(f"rows that are not refunds: {report.other_rows}")
        if report.first_day:
            self.stdout.write(f"days covered: {report.first_day} to {report.last_day}")
        else:
            self.stdout.write(
                "Our own refunds were not checked, as nothing tells which days the file covers. "
                "Give --first-day and --last-day."
            )

    def tell(self, progress: str) -> None:
        if time.monotonic() >= self.quiet_until:
            self.stderr.write(progress, style_func=str)
            self.quiet_until = time.monotonic() + TELL_EVERY
