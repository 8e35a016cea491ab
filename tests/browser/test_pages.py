"""Every page, in both themes and languages and on a phone.

With SCREENSHOTS set to a folder, a picture of each is left there.
"""

import os
from pathlib import Path

import pytest

from tests.browser import scenes
from tests.browser.conftest import faults

DESK, PHONE = {"width": 1360, "height": 860}, {"width": 390, "height": 800}
LOOKS = {
    "light-en": {"color_scheme": "light", "locale": "en", "viewport": DESK},
    "dark-tr": {"color_scheme": "dark", "locale": "tr", "viewport": DESK},
    "phone-light-tr": {"color_scheme": "light", "locale": "tr", "viewport": PHONE},
    "phone-dark-en": {"color_scheme": "dark", "locale": "en", "viewport": PHONE},
}
pages = {}


@pytest.fixture(scope="module")
def config():
    return scenes.CONFIG


def act(page, reason, **fields):
    for name, value in {"reason": reason, **fields}.items():
        page.locator(f"[name={name}]").fill(value)
    page.locator("main .btn.primary").click()


def tour(site, page):
    """Leaves a request, a withdrawal and an escalation behind, and finds each page's address."""
    scenes.stage(site)

    def follow(name, start, selector):
        page.goto(start)
        page.goto(page.locator(selector).first.evaluate("link => link.href"))
        pages[name] = page.url

    sagas = "/admin/sagas/saga/"
    pages.update(
        home="/admin/",
        queue="/admin/queue/",
        approvals="/admin/approvals/",
        search="/admin/search/",
        results="/admin/search/?q=c-881",
        order="/admin/search/?q=IZM-1002",
        paid_order="/admin/search/?q=PART-1",
        sagas=f"{sagas}?kind=orders",
        refunds="/admin/refunds/refund/",
        acts="/admin/acts/act/",
        pause="/admin/do/pause/keyed/",
        password="/admin/password_change/",
    )
    follow("cause", pages["queue"], ".more a")
    follow("bulk", pages["queue"], "a[href*='retry_all/?service=keyed']")
    follow("phone_call", pages["queue"], "a[href*=confirm_by_phone]")
    follow("saga", f"{sagas}?q=IZM-1007", "#result_list tbody a")
    follow("withdraw", f"{sagas}?status=completed", "a[href*=withdraw][class]")
    act(page, "The order service replayed yesterday's cancellations.")
    follow("by_hand", f"{sagas}?q=MEAL-1", "#result_list tbody a")
    follow("was_paid", pages["by_hand"], "a[href*=was_paid]")
    act(page, "Paid back at the meal card's own site.", reference="MC-20417")
    follow("refund_part", pages["paid_order"], "a[href*='do/refund']")
    act(page, "Cold soup, ticket 5521.", amount="42,50")
    page.goto("/admin/do/filter/retry_all/?q=IZM-1001")
    act(page, "The provider says it is back.")
    pages["progress"] = page.url
    page.goto(pages["order"])
    page.locator("[name=text]").fill("The customer has called twice.")
    page.locator("[value=escalate]").click()


@pytest.mark.parametrize("look", LOOKS)
def test_every_page_is_accessible_and_fits(site, visit, look):
    if not pages:
        tour(site, visit("ops"))
    page = visit("lead", **LOOKS[look])
    found = []
    for name, address in pages.items():
        assert page.goto(address).status == 200
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{look}-{name}.png", full_page=True)
        found += [(name, fault) for fault in faults(page)]
    assert found == []
