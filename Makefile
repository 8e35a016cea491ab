PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --require-hashes

.PHONY: install install-dev demo test chaos browser packaging bench lint lock messages

install: $(VENV)/.base
install-dev: $(VENV)/.dev

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.%: requirements/%.txt | $(BIN)/python
	$(PIP) -r $<
	@touch $@

demo: install
	@exec $(BIN)/python manage.py demo

test: install
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4

chaos: install
	$(BIN)/python -m pytest tests/chaos tests/providers/chaos --numprocesses 3 --dist worksteal

browser: install-dev
	$(BIN)/python -m pytest tests/browser

packaging: install-dev
	$(BIN)/python -m pytest tests/packaging

# On SQLite, or with the peers on DATABASE_URL: a server on which it may create databases.
bench: $(VENV)/.bench
	$(BIN)/python -m tests.benchmarks

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run --settings tests.settings

# Needs gettext. Run it, translate the new entries, and run it again.
messages: install
	$(BIN)/python manage.py makemessages -l tr --no-location --no-obsolete --no-wrap -i tests
	$(BIN)/python manage.py compilemessages -l tr -i $(VENV)

# Needs uv. One file serves every Python from 3.11 on.
LOCK := uv pip compile --quiet --universal --python-version 3.11 --generate-hashes --no-header --no-annotate pyproject.toml
lock:
	$(LOCK) --group dev --output-file requirements/dev.txt
	$(LOCK) --group test --constraints requirements/dev.txt --output-file requirements/base.txt
	$(LOCK) --group test --group bench --constraints requirements/dev.txt --output-file requirements/bench.txt
