PYTHON ?= python3
VENV ?= .venv
CONSTRAINTS ?= constraints.txt
WORKERS ?= auto
BIN := $(VENV)/bin

.PHONY: install run test lint bench

install: $(VENV)/installed

$(VENV)/runnable: pyproject.toml $(CONSTRAINTS)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Ullage needs Python 3.11 or newer: try make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint $(CONSTRAINTS) --editable .
	@touch $@

$(VENV)/installed: $(VENV)/runnable
	$(BIN)/python -m pip install --quiet --constraint $(CONSTRAINTS) --editable '.[dev]'
	@touch $@

run: $(VENV)/runnable
	@exec $(BIN)/ullage serve $(ARGS)

test: install
	scripts/loopback-only $(BIN)/pytest --numprocesses $(WORKERS) --dist worksteal $(ARGS)

bench: $(VENV)/runnable
	scripts/loopback-only $(BIN)/python -m benchmarks $(ARGS)

# Loading the settings creates a data folder, so the checks get one of their own.
lint: export ULLAGE_HOME := $(abspath $(VENV))/lint-home
lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --config-file sender/pyproject.toml --platform darwin --cache-dir .mypy_cache/darwin ullage
	$(BIN)/mypy --config-file sender/pyproject.toml --platform win32 --cache-dir .mypy_cache/win32 ullage
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run
