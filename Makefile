# Every target sets up what it needs, given make, and the Pythons below or micromamba.
VENV ?= .venv
export CHROMIUM ?= chromium
BIN = $(abspath $(VENV))/bin
PADDLE_BIN = $(abspath $(VENV))-paddle/bin

# A framework runs on the newest Python that it supports.
PYTHON_VERSION = 3.15
$(VENV)-paddle/.ready: PYTHON_VERSION = 3.13
$(VENV)-mindspore/.ready: PYTHON_VERSION = 3.11
# SOT reads bytecode, which differs between Pythons.
$(VENV)-oldest-paddle/.ready: PYTHON_VERSION = 3.12
PYTHONS ?= 3.11 3.12 3.13 3.14
# These need no framework.
CORE_TESTS = $(patsubst %,tests/process/test_%.py,switch concurrency platforms bridges) \
	tests/unit/test_logger.py tests/unit/test_settings.py

.PHONY: demo test test-all test-browser test-pythons test-oldest-paddle test-torch \
	test-mindspore test-seaweedfs test-spark chromium java soak lint docs bench clean

demo: $(VENV)-paddle/.ready
	rm -rf .demo
	cd examples/baseline && SOTLOG=1 SOTLOG_DIR=../../.demo SOTLOG_RUN=baseline "$(PADDLE_BIN)/python" train.py
	cd examples/regressed && SOTLOG=1 SOTLOG_DIR=../../.demo SOTLOG_RUN=regressed "$(PADDLE_BIN)/python" train.py
	"$(PADDLE_BIN)/sotlog" query "top subgraphs by opnum" --store .demo
	"$(PADDLE_BIN)/sotlog" diff baseline regressed --store .demo

test: $(VENV)/.dev $(VENV)-paddle/.ready
	"$(BIN)/python" -m pytest
	"$(PADDLE_BIN)/python" -m pytest tests/frameworks -m "paddle and not browser"

# The other frameworks need environments of their own.
test-all: test test-torch test-mindspore test-spark test-pythons test-browser test-oldest-paddle test-seaweedfs

test-browser: $(VENV)/.dev $(VENV)-paddle/.ready chromium
	"$(BIN)/python" -m pytest -m "browser and not paddle"
	"$(PADDLE_BIN)/python" -m pytest tests/frameworks -m "browser and paddle"

# The core on each older Python. For one of them: make test-pythons PYTHONS=3.13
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

bench: $(VENV)/.bench $(patsubst %,$(VENV)-%/.ready,paddle torch mindspore) chromium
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

# $(call install,VERSION,EXTRA) takes that Python from PATH, pyenv or uv, or else conda-forge's.
define install
	@make_venv() { \
		"$$@" -c 'import sys; assert sys.version_info >= (3, 11, 5)' && "$$@" -m venv "$(@D)"; \
	} 2>/dev/null; \
	from_conda() { \
		command -v $$1 >/dev/null && \
		$$1 create -qy -p "$(abspath $(@D))-base" --override-channels -c conda-forge python=$1 && \
		make_venv "$(@D)-base/bin/python"; \
	}; \
	make_venv python$1 || make_venv env PYENV_VERSION=$1 pyenv exec python$1 || \
	make_venv "$$(uv python find --system $1 2>/dev/null)" || make_venv "$(@D)-base/bin/python" || \
	from_conda micromamba || from_conda conda || { \
		echo "There is no Python $1: put python$1 with venv on PATH, or install micromamba." >&2; \
		exit 1; \
	}
	@"$(@D)/bin/python" -c 'import sys; sys.exit(None if sys.version.startswith("$1.") else \
		"$(@D) has another Python than $1. Remove it, or run make clean.")'
	"$(@D)/bin/python" -m pip install --quiet --editable ".[$2]"
	touch $@
endef

$(VENV)/.dev: pyproject.toml sotlog.pth
	$(call install,$(PYTHON_VERSION),dev)

$(VENV)/.bench: $(VENV)/.dev
	"$(BIN)/python" -m pip install --quiet --editable ".[dev,bench]"
	touch $@

$(VENV)-python%/.ready: pyproject.toml sotlog.pth
	$(call install,$*,test-core)

$(VENV)-%/.ready: pyproject.toml sotlog.pth
	$(call install,$(PYTHON_VERSION),test-$*)
