"""Each role does its job by clicking. Money is judged by the sandbox's record."""

import pytest
from playwright.sync_api import expect

from tests.browser import scenes
from tests.browser.scenes import cancel, wait_until
from tests.site import eventually
from tests.world import cancellation


@pytest.fixture(scope="module")
def config():
    return scenes.CONFIG


def link(page, name):
    return page.locator("main").get_by_role("link", name=name, exact=True)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_saga(page, order_id):
    page.goto("/admin/queue/")
    link(page, order_id).click()


def test_ops_clear_400_sagas_stuck_on_one_cause_in_three_clicks(site, visit):
    outage = site.fail("keyed", call="send", status=429)
    orders = [f"storm-{number}" for number in range(400)]
    cancel(site, *(cancellation(order, benefits=[], courier_id="") for order in orders))
    page = visit("ops")
    # The page is never reloaded: it has to refresh itself.
    expect(page.locator("#stuck b")).to_have_text("400", timeout=180_000)
    site.sandbox.faults.remove(outage)

    link(page, "HTTP 429").click()
    link(page, "Retry all").click()
    expect(page.locator("#count b")).to_have_text("400")
    page.get_by_label("Reason").fill("The provider has lifted its limit.")
    press(page, "Retry all")

    expect(page.locator("#progress")).to_contain_text("400 of 400 finished", timeout=180_000)
    assert [site.record.paid(f"pay-{order}") for order in orders] == [[45500]] * 400


def test_ops_phone_a_kitchen_using_only_the_keyboard(site, visit):
    site.fail("restaurant", subject="kitchen", status=400)
    cancel(site, cancellation("kitchen", stage="preparing", **scenes.KITCHEN))
    wait_until(site, "stuck", "kitchen")
    page = visit("ops")
    page.goto("/admin/queue/")
    expect(link(page, scenes.KITCHEN["restaurant_phone"])).to_be_visible()
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.innerText") == "Confirmed by phone":
            break
    page.keyboard.press("Enter")
    expect(page.get_by_label("Kitchen's stage")).to_be_focused()
    for text in ("Cooking", "Spoke to the cook."):
        page.keyboard.type(text)
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".messagelist")).to_contain_text("done")
    assert [each["amount"] for each in site.status("kitchen")["accruals"]] == [33600]


def test_a_second_person_approves_the_wallet(site, visit):
    site.fail("keyed", call="send", subject="pay-closed-card", status=422)
    cancel(site, cancellation("closed-card"))
    wait_until(site, "stuck", "closed-card")
    lead = visit("lead")
    open_saga(lead, "closed-card")
    link(lead, "Refund to the wallet").click()
    lead.get_by_label("Customer's consent").fill("Call 4411")
    lead.get_by_label("Reason").fill("The card is closed.")
    lead.get_by_role("button", name="Ask for approval").dblclick()
    expect(lead.locator(".messagelist")).to_contain_text("waiting for a second person")
    lead.goto("/admin/approvals/")
    expect(lead.locator("article")).to_contain_text("Nobody decides on their own request.")
    assert site.record.paid("pay-closed-card") == []

    approver = visit("approver")
    approver.get_by_role("link", name="Approvals").click()
    press(approver, "Approve")
    wait_until(site, "completed", "closed-card")
    assert [(r.provider, r.amount) for r in site.record.refunds["pay-closed-card"]] == [
        ("wallet", 45500)
    ]


def test_an_approver_releases_what_the_brake_held(site, visit):
    cancel(site, cancellation("banquet", amount=900_000))
    page = visit("approver")
    page.get_by_role("link", name="Approvals").click()
    link(page, "Release all").click()
    assert site.record.paid("pay-banquet") == []
    page.get_by_label("Reason").fill("An office party.")
    press(page, "Release all")
    assert eventually(lambda: site.record.paid("pay-banquet")) == [900_000]


def test_support_answers_in_turkish_and_escalates(site, visit):
    cancel(site, cancellation("İZM-77", amount=123456, customer_phone="+90 532 111 22 33"))
    wait_until(site, "completed", "İZM-77")
    support = visit("support")
    press(support, "Türkçe")
    expect(support.get_by_role("heading", name="Sipariş bul")).to_be_visible()
    support.get_by_role("searchbox").fill("0532 111 2233")
    support.keyboard.press("Enter")
    expect(support.locator("#sentence")).to_contain_text("₺1.234,56")
    expect(support.locator("#sentence")).to_contain_text("iade ettik")
    expect(support.locator("main a[href*='/do/']")).to_have_count(0)
    support.locator("[name=text]").fill("Ekstresinde göremiyor.")
    support.locator("[value=escalate]").click()
    expect(support.locator(".messagelist")).to_be_visible()

    ops = visit("ops")
    open_saga(ops, "İZM-77")
    ops.get_by_label("Note").fill("Bankada bekliyor.")
    press(ops, "Answer support")
    expect(ops.locator(".messagelist")).to_be_visible()
    support.reload()
    expect(support.locator(".timeline")).to_contain_text("Bankada bekliyor.")


def test_ops_take_a_whole_cause(site, visit):
    cancel(site, cancellation("meal-1", "mealcard"), cancellation("meal-2", "mealcard"))
    wait_until(site, "stuck", "meal-1", "meal-2")
    page = visit("ops")
    link(page, "This payment method is refunded by hand").click()
    page.get_by_label("Tick all").check()
    press(page, "Take")
    expect(page.locator("td.owner")).to_have_text(["ops", "ops"])
