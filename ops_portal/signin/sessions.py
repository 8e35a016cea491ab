"""How long a session lasts, and whether it rests on more than a password."""

from datetime import timedelta
from typing import Any

from allauth.account import signals as account
from allauth.mfa import signals as mfa
from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.auth.signals import user_logged_in
from django.dispatch import receiver
from django.http import HttpRequest

PROVEN = "second_factor_of"


def is_proven(request: HttpRequest) -> bool:
    return bool(request.session.get(PROVEN) == request.user.pk)


@receiver(user_logged_in)
def fix_expiry(request: HttpRequest, **kwargs: Any) -> None:
    """Use does not extend a session, so roles are read again from the identity provider."""
    request.session.set_expiry(timedelta(seconds=settings.SESSION_COOKIE_AGE))


@receiver([mfa.authenticator_added, mfa.authenticator_used])
def note_code(request: HttpRequest, user: User, **kwargs: Any) -> None:
    request.session[PROVEN] = user.pk


@receiver(account.user_logged_in)
def note_identity_provider(request: HttpRequest, user: User, **kwargs: Any) -> None:
    """There, the company sets its own rules for a second factor."""
    if "sociallogin" in kwargs:
        request.session[PROVEN] = user.pk
