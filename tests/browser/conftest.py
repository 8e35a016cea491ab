"""Chromium against real processes. Each test module gets an installation of its own."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.site import Site

PASSWORD = "only-for-these-tests"
# Each login is named after its role. "lead" holds two, to show that it cannot approve itself.
LOGINS = {
    "support": ["Support"],
    "ops": ["Ops"],
    "approver": ["Approver"],
    "finance": ["Finance"],
    "lead": ["Ops", "Approver"],
}
MAKE_LOGINS = f"""
from django.contrib.auth.models import Group, User
for name, roles in {LOGINS!r}.items():
    user = User.objects.create_user(name, password={PASSWORD!r}, is_staff=True)
    user.groups.set(Group.objects.filter(name__in=roles))
"""

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def config():
    """Settings for the site. A module overrides this fixture to change them."""
    return {}


@pytest.fixture(scope="module")
def site(tmp_path_factory, config):
    with Site(tmp_path_factory.mktemp("home")) as site:
        site.configure(**config)
        site.manage("shell", "--command", MAKE_LOGINS)
        site.serve()
        site.start("worker")
        yield site


@pytest.fixture(scope="module")
def browser(site):  # The sandbox must start its event loop before Playwright does.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser, site):
    """`visit("ops")` is a page signed in with that login; options go to its browser context.

    A script error or a breach of the content security policy fails the test.
    """
    contexts, errors = [], []

    def note(message):
        if "Content Security Policy" in message.text:
            errors.append((message.location["url"], message.location["lineNumber"], message.text))

    def sign_in(login, **options):
        contexts.append(browser.new_context(base_url=site.url, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", note)
        page.goto("/admin/")
        page.locator("[name=username], [name=login]").fill(login)
        page.locator("[name=password]").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.locator("nav.side")).to_be_visible()
        return page

    yield sign_in
    for context in contexts:
        context.close()
    assert errors == []


def faults(page):
    """Whatever axe finds serious, and scrolling sideways."""
    # Preloading would copy stylesheets into the page, against its content security policy.
    options = {"preload": False, "resultTypes": ["violations"]}
    violations = Axe().run(page, options=options).response["violations"]
    found = [
        (each["id"], [node["html"] for node in each["nodes"]][:3])
        for each in violations
        if each["impact"] in ("serious", "critical")
    ]
    too_wide = page.evaluate("document.documentElement.scrollWidth > innerWidth")
    return found + ["wider than the screen"] * too_wide


def assert_accessible(page):
    assert faults(page) == [], page.url
