PYTHON ?= python3
BIN := .venv/bin
ENVIRONMENT := .venv/.synced

.PHONY: demo env test check lint

demo: env
	$(BIN)/amxgen generate saber_matvec_2 --no-cache

env: $(ENVIRONMENT)

$(ENVIRONMENT): pyproject.toml uv.lock
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet uv; }
	$(BIN)/uv sync --quiet --locked --inexact --compile-bytecode --python $(BIN)/python
	touch $@

test: env
	$(BIN)/pytest --numprocesses auto --dist worksteal

check: env
	$(BIN)/amxgen generate --check

lint: env
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
