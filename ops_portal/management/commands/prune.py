from datetime import timedelta
from typing import Any

from django.core.management.base import CommandError, CommandParser

from ops_portal import pruning
from sagas import clock
from sagas.management.base import MigratedCommand

MAX_DAYS = 36500


class Command(MigratedCommand):
    help = (
        "Removes phone numbers and attempt detail from sagas that closed long ago. "
        "Keeps the money records, and all that stops a replay from paying again."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--days", type=int, default=90, help="how long ago a saga must have closed (90)"
        )

    def handle(self, *args: Any, days: int, **options: Any) -> None:
        if not 0 <= days <= MAX_DAYS:
            raise CommandError(f"--days must be between 0 and {MAX_DAYS}.")
        now = clock.now()
        for what, forget in (
            ("Attempts cleared of detail", pruning.forget_attempt_detail),
            ("Orders cleared of a phone number", pruning.forget_customer_phones),
            ("Requests cleared of phone numbers", pruning.forget_phones_in_requests),
        ):
            self.stdout.write(f"{what}: {forget(now - timedelta(days=days))}")
        pruning.forget_departed(now)
