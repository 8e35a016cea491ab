import pytest
from django.apps import apps
from django.db import connection

from refunds.console.admin import SagaAdmin
from refunds.console.readonly import CappedPaginator
from tests.world import cancellation

SAGAS = "/admin/sagas/saga/"
# A partial index holds only open work. The rest are small, or are read under a limit.
BOUNDED = {
    *(
        index.name
        for model in apps.get_models()
        for index in model._meta.indexes
        if index.condition
    ),
    *("refund_promised", "sagas_service", "sagas_worker", "sqlite_autoindex_auth_user_1"),
    *("one_waiting_request_per_target", "subquery", "ROW"),
}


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


@pytest.mark.skipif(connection.vendor != "sqlite", reason="reads SQLite's query plans")
def test_the_working_pages_read_no_large_table_whole(world, ops):
    world.fail("keyed", call="send", status=400)
    world.cancel()
    world.run()
    queries = []

    def note(execute, sql, params, many, context):
        queries.append((sql, params))
        return execute(sql, params, many, context)

    with connection.execute_wrapper(note):
        home = ops.open("/admin/")
        ops.follow(ops.follow(home, "Our request"), "Retry all")
        for figure in ("Open orders", "Stuck orders", "Under 5 min", "Promises past due", "TRY"):
            ops.follow(home, figure)
        for page in (
            ops.open("/admin/queue/"),
            ops.open("/admin/approvals/"),
            ops.saga(),
            ops.order(),
        ):
            assert page.status == 200

    scans = {}
    with connection.cursor() as cursor:
        for sql, params in queries:
            if sql.startswith("SELECT"):
                cursor.execute(f"EXPLAIN QUERY PLAN {sql}", params)
                scans |= {row[-1]: sql for row in cursor.fetchall() if row[-1].startswith("SCAN")}
    assert [(scan, sql) for scan, sql in scans.items() if scan.split()[-1] not in BOUNDED] == []
