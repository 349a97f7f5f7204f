# Any Python will do here. It installs uv, which finds or fetches one that amxgen runs on.
PYTHON ?= python3
UV := .uv/bin/uv
BIN := .venv/bin
ENVIRONMENT := .venv/.synced
SYNC := $(UV) sync --quiet --locked --inexact --compile-bytecode
PYTEST := $(BIN)/pytest --numprocesses auto --dist worksteal

.PHONY: demo env test browsers check lint audit harness-tables

demo: env
	$(BIN)/amxgen generate saber_matvec_2 --no-cache

env: $(UV) $(ENVIRONMENT)

$(UV):
	$(PYTHON) -m venv --clear .uv
	.uv/bin/python -m pip install --quiet --disable-pip-version-check uv

$(ENVIRONMENT): pyproject.toml uv.lock | $(UV)
	$(SYNC) --python $(PYTHON) 2>/dev/null || $(SYNC)
	touch $@

# The tests start hundreds of Python processes, and where bytecode is not kept each would compile the package again.
test: env
	$(BIN)/python -m compileall -q src/amxgen src/amxgen/*/
	$(PYTEST) -m "not catalogue and not browsers"

# The report's page in Firefox and WebKit. `make test` tries it in Chromium.
browsers: env
	$(PYTEST) -m browsers

check: env
	$(BIN)/amxgen generate --check

# The shipped kernels and examples. tests/audit/test_catalogue.py says which it leaves to benchmarks/audit.py.
audit: env
	$(PYTEST) -m catalogue

harness-tables: env
	$(BIN)/python tests/harness/refresh.py

lint: env
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
