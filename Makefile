PYTHON ?= python3
VENV ?= .venv
CONSTRAINTS ?= constraints.txt
WORKERS ?= auto
BIN := $(VENV)/bin

.PHONY: install run test lint bench

install: .venv/installed

.venv/runnable: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Ullage needs Python 3.11 or newer: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable .
	@touch $@

.venv/installed: .venv/runnable
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@

run: .venv/runnable
	@exec $(BIN)/ullage serve $(ARGS)

test: install
	scripts/loopback-only $(BIN)/pytest --numprocesses $(WORKERS) --dist worksteal $(ARGS)

bench: .venv/runnable
	scripts/loopback-only $(BIN)/python -m benchmarks $(ARGS)

# Loading the settings creates a data folder, so the checks get one of their own.
lint: export ULLAGE_HOME := $(CURDIR)/.venv/lint-home
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run
