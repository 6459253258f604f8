PYTHON ?= python3
BIN := .venv/bin
export DENO_NO_UPDATE_CHECK := 1

.PHONY: demo test lint format tools

demo: .venv/installed
	$(BIN)/wobrec doctor --install
	$(BIN)/wobrec demo

test: lint tools .venv/installed-adapters
	$(BIN)/wobrec doctor --install
	$(BIN)/pytest -n 2 --dist worksteal --ignore tests/adapters
	.venv/adapters/bin/pytest tests/adapters

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/deno lint --quiet
	$(BIN)/deno fmt --quiet --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: .venv/installed-dev
	$(BIN)/ruff check --fix --exit-zero --quiet .
	$(BIN)/ruff format .
	$(BIN)/deno fmt --quiet

# A screen, a hand and a false clock. Where they cannot be installed, the tests that need them are skipped.
tools:
	@if [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null && ! { command -v Xvfb && command -v xdotool && command -v faketime; } >/dev/null; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq xvfb xdotool faketime; \
	fi

# Debian's Python comes without the venv module.
$(BIN)/pip:
	$(PYTHON) -m venv .venv || { \
		sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
		$$sudo apt-get update && $$sudo apt-get install -y python3-venv && $(PYTHON) -m venv --clear .venv; }

.venv/installed: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[dev,miniwob]"
	touch $@ .venv/installed

# BrowserGym pins an old Playwright, so the adapters are tested in an environment of their own.
.venv/installed-adapters: setup.cfg | $(BIN)/pip
	$(BIN)/python -m venv .venv/adapters
	.venv/adapters/bin/pip install --quiet --editable ".[browsergym,openenv]" pytest pytest-timeout hypothesis
	touch $@
