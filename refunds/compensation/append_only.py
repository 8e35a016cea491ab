"""For migrations: the triggers by which the database itself refuses to change the ledger.

SQLite drops a table's triggers when a migration rebuilds it, so such a migration must run
`remove` first and `install` last.
"""

from typing import Any

TABLE = "compensation_accrual"
STAMPS = ("period_id", "feed_position")
MESSAGE = "The ledger is append-only. Record a correction instead."


def triggers(apps: Any) -> dict[str, tuple[str, str]]:
    """Each trigger's event and condition, by its name."""
    columns = [field.column for field in apps.get_model("compensation", "Accrual")._meta.fields]
    fixed = ", ".join(f'"{column}"' for column in columns if column not in STAMPS)
    return {
        "accrual_is_never_deleted": ("DELETE", "1 = 1"),
        "accrual_is_never_changed": (f"UPDATE OF {fixed}", "1 = 1"),
        **{
            f"accrual_{stamp}_is_stamped_once": (f"UPDATE OF {stamp}", f"OLD.{stamp} IS NOT NULL")
            for stamp in STAMPS
        },
    }


def install(apps: Any, editor: Any) -> None:
    action = f"BEGIN SELECT RAISE(ABORT, '{MESSAGE}'); END"
    if editor.connection.vendor == "postgresql":
        action = "EXECUTE FUNCTION refuse_ledger_change()"
        editor.execute(
            "CREATE FUNCTION refuse_ledger_change() RETURNS trigger LANGUAGE plpgsql AS "
            f"$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{MESSAGE}'; END $$"
        )
    for name, (event, condition) in triggers(apps).items():
        editor.execute(
            f"CREATE TRIGGER {name} BEFORE {event} ON {TABLE} "
            f"FOR EACH ROW WHEN ({condition}) {action}"
        )


def remove(apps: Any, editor: Any) -> None:
    if editor.connection.vendor == "postgresql":
        editor.execute("DROP FUNCTION refuse_ledger_change CASCADE")
    else:
        for name in triggers(apps):
            editor.execute(f"DROP TRIGGER {name}")
