"""The menu: pages added here, then every model that the user may view, under its app's name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from django.urls import reverse
from django.utils.functional import Promise
from django.utils.text import capfirst
from django.utils.translation import gettext as _

# Other packages' apps, and our keys, share one section at the end.
ACCESS_APPS = ("auth", "api", "mfa", "axes")


@dataclass(frozen=True)
class Page:
    """Joins the models of the app whose verbose name is `section`, if there is one."""

    section: str | Promise
    label: str | Promise
    url_name: str
    # Any one of them will do.
    permissions: tuple[str, ...]
    count: Callable[[], int] | None = None


@dataclass
class Link:
    label: str
    url: str
    count: int = 0
    current: bool = False


# An app appends its own in its `admin` module.
pages: list[Page] = []


def sections(request: HttpRequest, apps: list[dict[str, Any]]) -> list[tuple[str, list[Link]]]:
    menu: dict[str, list[Link]] = {}
    for page in pages:
        if any(map(request.user.has_perm, page.permissions)):
            link = Link(str(page.label), reverse(page.url_name), page.count() if page.count else 0)
            menu.setdefault(str(page.section), []).append(link)
    listed = {link.url for links in menu.values() for link in links}
    rank = {label: place for place, label in enumerate(ACCESS_APPS, 1)}
    for app in sorted(apps, key=lambda app: rank.get(app["app_label"], 0)):
        section = _("Access") if app["app_label"] in rank else str(app["name"])
        for model in app["models"]:
            if model["admin_url"] and model["admin_url"] not in listed:
                link = Link(str(capfirst(model["name"])), model["admin_url"])
                menu.setdefault(section, []).append(link)

    home = reverse("admin:index")
    here = [
        link
        for links in menu.values()
        for link in links
        if request.path == link.url or (link.url != home and request.path.startswith(link.url))
    ]
    if here:
        max(here, key=lambda link: len(link.url)).current = True
    return list(menu.items())
