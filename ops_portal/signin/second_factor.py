"""Once the portal is public, a password alone moves no money."""

import base64
from typing import Any

from allauth.mfa.adapter import DefaultMFAAdapter
from allauth.mfa.utils import is_mfa_enabled
from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.crypto import salted_hmac
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _

from ops_portal.signin.sessions import is_proven
from refunds.acts.roles import SUPPORT

ALWAYS_OPEN = {
    "account_login",
    "account_logout",
    "admin:logout",
    "mfa_authenticate",
    "openid_connect_callback",
    "openid_connect_login",
    "set_language",
}
ENROLMENT = {"account_reauthenticate", "mfa_activate_totp"}


class RequireSecondFactor(MiddlewareMixin):
    """Checked on every page, so it also holds for a session that is older than its owner's role."""

    def process_view(self, request: HttpRequest, *args: Any) -> HttpResponse | None:
        if not (settings.PUBLIC_URL and settings.SESSION_COOKIE_NAME in request.COOKIES):
            return None
        assert request.resolver_match
        user, view = request.user, request.resolver_match.view_name
        if user.is_anonymous or is_proven(request) or view in ALWAYS_OPEN:
            return None
        if is_mfa_enabled(user):
            if view == "mfa_reauthenticate":
                return None
            return redirect_to_login(request.get_full_path(), "mfa_reauthenticate")
        # Any other permission may lead to money, if only by issuing a key or granting a role.
        if user.get_all_permissions() <= {SUPPORT} or view in ENROLMENT:
            return None
        if not messages.get_messages(request):
            messages.info(request, _("Your role needs an authenticator app. Set one up to go on."))
        return redirect("mfa_activate_totp")


class SealedSecrets(DefaultMFAAdapter):  # type: ignore[misc]
    """A copy of the database, such as a backup, must not be enough to make codes."""

    def encrypt(self, text: str) -> str:
        return _cipher().encrypt(text.encode()).decode()

    def decrypt(self, encrypted_text: str) -> str:
        try:
            return _cipher().decrypt(encrypted_text).decode()
        except InvalidToken:
            raise ValidationError(
                _("This authenticator was set up under another SECRET_KEY. Ask an administrator.")
            ) from None


def _cipher() -> Fernet:
    key = salted_hmac("ops_portal.signin", "authenticators", algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))
