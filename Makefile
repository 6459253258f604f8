PYTHON ?= python3
BIN := .venv/bin
# pip takes many minutes to resolve the test environments.
UV := $(BIN)/uv --quiet
# A machine that has just started may be updating itself.
APT := apt-get --yes -o DPkg::Lock::Timeout=600
# Tests start many commands, and each would compile these anew where Python may not write bytecode.
PACKAGES := wobrec crowd_ui task_builder replay_server recorder storage
export DENO_NO_UPDATE_CHECK := 1

.PHONY: demo quick test long lint format schemas tools

demo: .venv/installed
	$(BIN)/wobrec doctor --install
	$(BIN)/wobrec demo

# Lint, and the tests that start no browser, server or training. tests/support/quick.py has the rule.
quick: lint
	$(BIN)/pytest --quick -n 2 --dist worksteal --ignore tests/adapters --ignore tests/wobrec/training

test:
	$(MAKE) --jobs 2 lint tools $(addprefix .venv/installed-,adapters agents readers datasette)
	$(BIN)/wobrec doctor --install
	$(BIN)/python -m compileall -q $(PACKAGES)
	$(BIN)/pytest -n 2 --dist worksteal --ignore tests/adapters -m "not long"
	.venv/adapters/bin/pytest tests/adapters

# The journeys that would take `make test` past 40 minutes on two cores.
long: tools .venv/installed-dev
	$(BIN)/wobrec doctor --install
	$(BIN)/pytest -n 2 --dist worksteal --ignore tests/adapters -m long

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

schemas: .venv/installed
	$(BIN)/python -m task_builder.export.bundle_schema > docs/bundle.schema.json

# A screen, a hand, a false clock, PostgreSQL and an S3 server. Outside CI, tests skip what could not be installed.
tools:
	@if [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null && ! dpkg -s xvfb xdotool faketime postgresql >/dev/null 2>&1; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive $(APT) install -qq xvfb xdotool faketime postgresql; \
	fi
	@if [ ! -x .venv/conda/bin/weed ] && ! command -v weed >/dev/null && command -v micromamba >/dev/null; then \
		micromamba create --yes --quiet --prefix "$(CURDIR)/.venv/conda" --channel conda-forge seaweedfs; \
	fi

# Debian's Python comes without the venv module.
$(BIN)/uv:
	$(PYTHON) -m venv .venv || { \
		sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
		$$sudo apt-get update && $$sudo $(APT) install python3-venv && $(PYTHON) -m venv --clear .venv; }
	$(BIN)/pip install --quiet uv

.venv/installed: setup.cfg | $(BIN)/uv
	$(UV) pip install --python $(BIN)/python --compile-bytecode --editable .
	touch $@

# pip installs PyTorch, so that a CPU build named in its settings is used.
.venv/installed-dev: setup.cfg | $(BIN)/uv
	$(BIN)/pip install --quiet torch==2.13.0
	$(UV) pip install --python $(BIN)/python --compile-bytecode --editable ".[dev,miniwob,postgres,parquet,ray,train]"
	touch $@ .venv/installed

# BrowserGym pins an old Playwright, so the adapters are tested in an environment of their own.
# That Playwright pins a greenlet that does not build on Python 3.13, and works as well with a later one.
# Later clients of the two vendors conflict with mitmproxy on Python 3.11, which takes long to find out.
.venv/installed-adapters: setup.cfg | $(BIN)/uv
	$(UV) venv --clear --python $(BIN)/python .venv/adapters
	echo "greenlet>=3.1.1" | $(UV) pip install --python .venv/adapters --compile-bytecode --overrides - \
		--editable ".[browsergym,mcp,openenv,postgres]" browsergym-core "anthropic<1" "openai<3" \
		pytest pytest-timeout hypothesis
	touch $@

# Other people's agents, which connect to a hosted episode's browser. Outside CI, tests skip what npm could not install.
.venv/installed-agents: Makefile | $(BIN)/uv
	$(UV) venv --clear --python $(BIN)/python .venv/agents
	$(UV) pip install --python .venv/agents "browser-use~=0.13.14"
	-npm install --silent --no-save --ignore-scripts --prefix .venv/agents @playwright/mcp@0.0.86
	touch $@

# Other people's tools, which must be able to read our exports. pywb pins an old Werkzeug.
.venv/installed-readers: tests/readers.txt | $(BIN)/uv
	$(UV) venv --clear --python $(BIN)/python .venv/readers
	$(UV) pip install --python .venv/readers --requirements tests/readers.txt
	touch $@

# The application that the tutorial records.
.venv/installed-datasette: docs/tutorial.md | $(BIN)/uv
	$(UV) venv --clear --python $(BIN)/python .venv/datasette
	$(UV) pip install --python .venv/datasette --compile-bytecode $$(grep -o 'datasette==[0-9.]*' docs/tutorial.md)
	touch $@
