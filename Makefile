# Every target sets up what it needs, given python3 (3.11 or newer) and make.
PYTHON ?= python3
VENV ?= .venv
export CHROMIUM ?= chromium
BIN = $(abspath $(VENV))/bin

.PHONY: demo test test-all test-browser test-oldest-paddle test-torch test-mindspore chromium soak lint docs bench clean

demo: $(VENV)/.dev
	rm -rf .demo
	cd examples/baseline && SOTLOG=1 SOTLOG_DIR=../../.demo SOTLOG_RUN=baseline "$(BIN)/python" train.py
	cd examples/regressed && SOTLOG=1 SOTLOG_DIR=../../.demo SOTLOG_RUN=regressed "$(BIN)/python" train.py
	"$(BIN)/sotlog" query "top subgraphs by opnum" --store .demo
	"$(BIN)/sotlog" diff baseline regressed --store .demo

test: $(VENV)/.dev
	"$(BIN)/python" -m pytest

# The other frameworks need environments of their own.
test-all: test test-browser test-oldest-paddle test-torch test-mindspore

test-browser: $(VENV)/.dev chromium
	"$(BIN)/python" -m pytest -m browser

# The core capture on the oldest Paddle that is supported.
test-oldest-paddle: $(VENV)-oldest-paddle/.ready
	"$(VENV)-oldest-paddle/bin/python" -m pytest tests/frameworks -m core

test-torch test-mindspore: test-%: $(VENV)-%/.ready chromium
	"$(VENV)-$*/bin/python" -m pytest tests/frameworks -m $*

# 1,000 random kills, and the property-based tests with many new examples.
soak: $(VENV)/.dev
	"$(BIN)/python" -m pytest --soak -m "soaks or hypothesis"

lint: $(VENV)/.dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache

# Rewrites the reference pages from schemas/ and queries/.
docs: $(VENV)/.dev
	"$(BIN)/python" docs/generate.py

bench: $(VENV)/.bench $(VENV)-torch/.ready $(VENV)-mindspore/.ready chromium
	"$(BIN)/python" -m benchmarks $(ONLY)

# Debian's package, which takes root. Elsewhere, name any Chromium or Chrome in CHROMIUM.
chromium:
	command -v "$(CHROMIUM)" || { apt-get update -qq && apt-get install -y -qq chromium; }

clean:
	rm -rf "$(VENV)" "$(VENV)"-oldest-paddle "$(VENV)"-torch "$(VENV)"-mindspore .demo

$(VENV)/.dev: pyproject.toml sotlog.pth
	$(PYTHON) -m venv "$(VENV)"
	"$(BIN)/python" -m pip install --quiet --editable ".[dev]"
	touch $@

$(VENV)/.bench: $(VENV)/.dev
	"$(BIN)/python" -m pip install --quiet --editable ".[dev,bench]"
	touch $@

$(VENV)-%/.ready: pyproject.toml sotlog.pth
	$(PYTHON) -m venv "$(@D)"
	"$(@D)/bin/python" -m pip install --quiet --editable ".[test-$*]"
	touch $@
