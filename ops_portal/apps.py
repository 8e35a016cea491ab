from importlib import import_module

from django.apps import AppConfig
from django.contrib.admin import apps as admin_apps


class PortalConfig(AppConfig):
    name = "ops_portal"
    default = False

    def ready(self) -> None:
        # Importing these registers their checks and receivers.
        import_module("ops_portal.checks")
        import_module("ops_portal.signin.sessions")


class AdminConfig(admin_apps.AdminConfig):
    default = False
    default_site = "ops_portal.admin_site.OpsAdminSite"

    def ready(self) -> None:
        from allauth.account.models import EmailAddress
        from allauth.mfa.models import Authenticator
        from allauth.socialaccount.models import SocialAccount, SocialApp, SocialToken
        from django.contrib import admin
        from django_q import models as queue
        from rest_framework_api_key.models import APIKey

        from ops_portal.signin.admin import AuthenticatorAdmin

        super().ready()
        # Whoever may edit one of django-q2's schedules can run any importable function.
        admin.site.unregister([queue.Schedule, queue.Success, queue.Failure, queue.OrmQ])
        admin.site.unregister(APIKey)  # Ours, with scopes, is `refunds.api.models.ApiKey`.
        # These pages show secrets, and would let an admin attach an identity to any account.
        admin.site.unregister([Authenticator, EmailAddress, SocialAccount, SocialApp, SocialToken])
        admin.site.register(Authenticator, AuthenticatorAdmin)
