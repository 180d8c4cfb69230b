# Every target sets up what it needs, given python3 (3.11 or newer) and make.
PYTHON ?= python3
VENV ?= .venv
export CHROMIUM ?= chromium
BIN = $(abspath $(VENV))/bin
PYTHONS ?= 3.11 3.12 3.13
# These need no framework.
CORE_TESTS = $(patsubst %,tests/process/test_%.py,switch concurrency platforms bridges) \
	tests/unit/test_logger.py tests/unit/test_settings.py

.PHONY: demo test test-all test-browser test-pythons test-oldest-paddle test-torch test-mindspore \
	test-seaweedfs test-spark chromium java soak lint docs bench clean

demo: $(VENV)/.dev
	rm -rf .demo
	cd examples/baseline && SOTLOG=1 SOTLOG_DIR=../../.demo SOTLOG_RUN=baseline "$(BIN)/python" train.py
	cd examples/regressed && SOTLOG=1 SOTLOG_DIR=../../.demo SOTLOG_RUN=regressed "$(BIN)/python" train.py
	"$(BIN)/sotlog" query "top subgraphs by opnum" --store .demo
	"$(BIN)/sotlog" diff baseline regressed --store .demo

test: $(VENV)/.dev
	"$(BIN)/python" -m pytest

# The other frameworks need environments of their own.
test-all: test test-browser test-pythons test-oldest-paddle test-torch test-mindspore test-seaweedfs test-spark

test-browser: $(VENV)/.dev chromium
	"$(BIN)/python" -m pytest -m browser

# The core on each supported Python. For one of them: make test-pythons PYTHONS=3.13
test-pythons: $(PYTHONS:%=$(VENV)-python%/.ready)
	for version in $(PYTHONS); do \
		"$(VENV)-python$$version/bin/python" -m pytest $(CORE_TESTS) || exit; \
	done

# The core capture on the oldest Paddle that is supported.
test-oldest-paddle: $(VENV)-oldest-paddle/.ready
	"$(VENV)-oldest-paddle/bin/python" -m pytest tests/frameworks -m core

test-torch test-mindspore: test-%: $(VENV)-%/.ready chromium
	"$(VENV)-$*/bin/python" -m pytest tests/frameworks -m $*

test-seaweedfs: $(VENV)/.dev $(VENV)-seaweedfs/bin/weed
	PATH="$$PATH:$(abspath $(VENV))-seaweedfs/bin" "$(BIN)/python" -m pytest tests/s3 -m seaweedfs

test-spark: $(VENV)-spark/.ready java
	"$(VENV)-spark/bin/python" -m pytest tests/spark -m spark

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

java:
	command -v java || { apt-get update -qq && apt-get install -y -qq default-jre-headless; }

clean:
	rm -rf "$(VENV)" "$(VENV)"-* .demo

$(VENV)-seaweedfs/bin/weed:
	"$$(command -v micromamba || echo conda)" create -qy -p "$(abspath $(VENV))-seaweedfs" \
		--override-channels -c conda-forge seaweedfs=4.18

$(VENV)/.dev: pyproject.toml sotlog.pth
	$(PYTHON) -m venv "$(VENV)"
	"$(BIN)/python" -m pip install --quiet --editable ".[dev]"
	touch $@

$(VENV)/.bench: $(VENV)/.dev
	"$(BIN)/python" -m pip install --quiet --editable ".[dev,bench]"
	touch $@

# Takes that Python from PATH, pyenv or uv, or else installs conda-forge's.
$(VENV)-python%/.ready: pyproject.toml sotlog.pth
	@make_venv() { "$$@" -m venv "$(@D)" 2>/dev/null; }; \
	from_conda() { \
		command -v $$1 >/dev/null && \
		$$1 create -qy -p "$(abspath $(@D))-base" --override-channels -c conda-forge python=$* && \
		make_venv "$(@D)-base/bin/python"; \
	}; \
	make_venv python$* || make_venv env PYENV_VERSION=$* pyenv exec python$* || \
	make_venv "$$(uv python find --system $* 2>/dev/null)" || make_venv "$(@D)-base/bin/python" || \
	from_conda micromamba || from_conda conda || { \
		echo "Cannot test on Python $*: put python$* with venv on PATH, or install micromamba." >&2; \
		exit 1; \
	}
	"$(@D)/bin/python" -c 'import sys; assert sys.version.startswith("$*."), sys.version'
	"$(@D)/bin/python" -m pip install --quiet --editable ".[test-core]"
	touch $@

$(VENV)-%/.ready: pyproject.toml sotlog.pth
	$(PYTHON) -m venv "$(@D)"
	"$(@D)/bin/python" -m pip install --quiet --editable ".[test-$*]"
	touch $@
