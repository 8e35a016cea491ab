import pytest
from playwright.sync_api import expect

from tests.browser.conftest import PASSWORD, assert_accessible
from tests.production.identity import identity_provider, one_time_code

pytestmark = pytest.mark.usefixtures("site")


@pytest.fixture(scope="module")
def config():
    with identity_provider() as provider:
        yield {"site": {"public_url": "http://localhost"}, "oidc": provider.settings}


def submit(page, **fields):
    assert_accessible(page)
    for name, value in fields.items():
        page.locator(f"[name={name}]").fill(value)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def sign_out(page):
    page.get_by_role("button", name="Sign out").click()
    page.goto("/admin/")


def test_an_approver_sets_up_an_authenticator_and_then_needs_it(visit):
    sign_out(page := visit("support"))
    submit(page, username="approver", password=PASSWORD)
    expect(page.get_by_text("Your role needs an authenticator app")).to_be_visible()
    submit(page, password=PASSWORD)
    secret = page.get_by_label("Authenticator secret").input_value()
    assert page.locator("#content img").evaluate("image => image.naturalWidth") > 0
    submit(page, code=one_time_code(secret))
    expect(page.get_by_label("Unused codes")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("link", name="Go to the portal").click()
    expect(page.locator("nav.side")).to_be_visible()

    sign_out(page)
    submit(page, username="approver", password=PASSWORD)
    expect(page.locator("nav.side")).to_be_hidden()
    submit(page, code=one_time_code(secret))
    expect(page.locator("nav.side")).to_be_visible()


def test_signing_in_with_a_company_account(visit):
    sign_out(page := visit("support"))
    page.get_by_role("link", name="Sign in with your company account").click()
    expect(page.locator("#header")).to_contain_text("agent")
    expect(page.locator("nav.side")).to_be_visible()


def test_the_api_reference_works_under_the_content_security_policy(visit):
    page = visit("support")
    page.goto("/api/docs")
    page.get_by_text("/api/v1/refunds").click()
    expect(page.get_by_text("Refunds part of an order")).to_be_visible()
