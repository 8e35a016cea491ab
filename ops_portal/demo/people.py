"""Runs inside the demo's installation."""

import secrets

from django.contrib.auth.models import Group, User

from refunds.acts.roles import ROLES


def create_logins() -> None:
    """Prints a name and a new password for each role, and for a superuser."""
    for role in [*ROLES, "Admin"]:
        password = secrets.token_urlsafe(9)
        user = User.objects.create_user(
            role.lower(), password=password, is_staff=True, is_superuser=role not in ROLES
        )
        user.groups.set(Group.objects.filter(name=role))
        print(f"  {user.username:<9} {password}")
