from typing import Any

from django.contrib.admin import AdminSite
from django.http import HttpRequest
from django.shortcuts import redirect


class OpsAdminSite(AdminSite):
    """Loaded before the apps are, so it imports the console only when asked for a page."""

    site_header = site_title = "Ops Portal"
    site_url = None
    enable_nav_sidebar = False

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        from refunds.console.navigation import sections

        context = super().each_context(request)
        return context | {"navigation": sections(request, context["available_apps"])}

    def get_urls(self) -> list[Any]:
        from refunds.console.urls import patterns

        return [*patterns(self.admin_view), *super().get_urls()]

    def index(self, request: HttpRequest, extra_context: Any = None) -> Any:
        from refunds.acts.roles import SUPPORT
        from refunds.console.triage import WORKS_THE_QUEUE
        from refunds.console.views.home import home

        if any(map(request.user.has_perm, WORKS_THE_QUEUE)):
            return home(request)
        if request.user.has_perm(SUPPORT):
            return redirect("admin:search")
        return super().index(request, extra_context)
