from typing import Any

from allauth.mfa.models import Authenticator
from django.core.management.base import BaseCommand, CommandError, CommandParser


class Command(BaseCommand):
    help = "Removes a person's authenticator and recovery codes, so that they can set up new ones."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("username")

    def handle(self, *args: Any, username: str, **options: Any) -> None:
        removed, _ = Authenticator.objects.filter(user__username=username).delete()
        if not removed:
            raise CommandError(f"No account named {username} has a second factor.")
        self.stdout.write(f"The second factor of {username} is removed.")
