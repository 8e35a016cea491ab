from refunds.console.admin import SagaAdmin
from refunds.console.readonly import CappedPaginator
from tests.world import cancellation

SAGAS = "/admin/sagas/saga/"


def test_every_row_can_be_reached_although_few_are_counted(world, ops, monkeypatch):
    monkeypatch.setattr(SagaAdmin, "list_per_page", 2)
    monkeypatch.setattr(CappedPaginator, "LOOK_AHEAD", 3)
    world.cancel_all([cancellation(f"o{n}") for n in range(7)])
    pages = [ops.open(SAGAS)]
    while pages[-1].offers("Next"):
        pages.append(ops.follow(pages[-1], "Next"))
    assert "At least 3 rows" in pages[0].text
    assert "7 rows" in pages[-1].text
    seen = [saga.subject for page in pages for saga in page.context["cl"].result_list]
    assert seen == [f"o{n}" for n in reversed(range(7))]


def test_a_stuck_saga_is_orange_with_a_word_and_found_by_its_order(world, ops):
    world.fail("courier", subject="İZM-2", status=400)
    world.cancel_all([cancellation("İZM-1"), cancellation("İZM-2")])
    world.run()
    stuck = '<span class="badge warn">Stuck</span>'
    assert stuck in ops.open(f"{SAGAS}?q=izm-2").html
    assert stuck not in ops.open(f"{SAGAS}?q=izm-1").html
