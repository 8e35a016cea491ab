"""To bring the catalogue up to date, run `makemessages -l tr --no-location --no-obsolete --no-wrap
-i tests`, translate what is new, and run `compilemessages -l tr -i .venv`.
"""

import gettext
import re
import shutil
from pathlib import Path

import pytest
from babel.messages.pofile import read_po
from django.core.management import call_command

ROOT = Path(__file__).parents[2]
CATALOGUE = Path("ops_portal/locale/tr/LC_MESSAGES/django.po")


def messages(path):
    with path.open("rb") as file:
        return [message for message in read_po(file) if message.id]


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def placeholders(text):
    return set(re.findall(r"%\(\w+\)\w|\{\w*\}", text))


def test_every_message_is_translated_with_its_placeholders():
    for message in messages(ROOT / CATALOGUE):
        assert not message.fuzzy, message.id
        for text in forms(message.string):
            assert text, message.id
            assert placeholders(text) == placeholders(forms(message.id)[-1]), message.id
            # Django capitalises labels without regard to language, and would make this an I.
            assert not text.startswith("i"), message.id


def test_the_compiled_catalogue_matches_its_source():
    with (ROOT / CATALOGUE).with_suffix(".mo").open("rb") as file:
        compiled = gettext.GNUTranslations(file)
    for message in messages(ROOT / CATALOGUE):
        prefix = f"{message.context}\x04" if message.context else ""
        if message.pluralizable:
            singular, plural = message.id
            found = [compiled.ngettext(prefix + singular, plural, count) for count in (1, 2)]
        else:
            found = [compiled.gettext(prefix + message.id)]
        assert found == forms(message.string)


@pytest.mark.skipif(not shutil.which("xgettext"), reason="needs GNU gettext")
def test_no_string_in_the_source_is_missing_from_the_catalogue(tmp_path, settings, monkeypatch):
    for package in ("ops_portal", "refunds", "sagas", "templates"):
        leave_out = shutil.ignore_patterns("locale", "__pycache__", "migrations")
        shutil.copytree(ROOT / package, tmp_path / package, ignore=leave_out)
    settings.LOCALE_PATHS = [tmp_path / "ops_portal" / "locale"]
    monkeypatch.chdir(tmp_path)
    call_command("makemessages", locale=["tr"], verbosity=0)

    marked, known = (
        {(m.context, m.id) for m in messages(top / CATALOGUE)} for top in (tmp_path, ROOT)
    )
    assert len(marked) > 500
    assert marked - known == set()
