from typing import Any

from django.core.management.base import CommandError, CommandParser

from refunds.api.models import DEFAULT_SCOPES, ApiKey, Scope
from sagas.management.base import MigratedCommand


class Command(MigratedCommand):
    help = "Issues an API key and prints it as the last line. Only its hash is stored."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name", help="who will use it")
        parser.add_argument(
            "--scope",
            action="append",
            choices=Scope.values,
            help=f"may be repeated (default: {', '.join(DEFAULT_SCOPES)})",
        )

    def handle(self, *args: Any, name: str, scope: list[str] | None, **options: Any) -> None:
        if not (0 < len(name) <= 50 and name.isprintable()):
            raise CommandError("The name must be 1 to 50 printable characters.")
        scopes = scope or DEFAULT_SCOPES
        _, secret = ApiKey.objects.create_key(name=name, scopes=scopes)
        self.stdout.write(
            f"Key for {name}, with scopes {', '.join(scopes)}. It is shown only once:"
        )
        self.stdout.write(secret)
