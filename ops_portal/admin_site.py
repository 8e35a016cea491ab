from typing import Any

from django.contrib.admin import AdminSite
from django.http import HttpRequest


class OpsAdminSite(AdminSite):
    """Loaded before the apps are, so it imports the console only when asked for a page."""

    site_header = site_title = "Ops Portal"
    site_url = None
    enable_nav_sidebar = False

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        from refunds.console.navigation import sections

        context = super().each_context(request)
        return context | {"navigation": sections(request, context["available_apps"])}
