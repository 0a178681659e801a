# Each target does its own set-up, in .venv, and needs only Python 3.10 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# For test-lowest: where its environment goes, and the oldest Python that is supported. If there
# is no Python 3.10 here, it makes do with $(PYTHON).
LOWEST ?= $(VENV)/lowest
LOWEST_PYTHON ?= $(shell PYENV_VERSION=3.10 $(BIN)/uv python find --no-project 3.10 2>/dev/null || echo $(PYTHON))

# For test-deep: its own environment, so that the other tests run without PyTorch and JAX.
DEEP ?= $(VENV)/deep

# Or every process that a test or a benchmark starts would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all test-cold test-deep test-firefox test-lowest test-windows lint bench

demo: $(VENV)/.installed
	$(BIN)/grade ex2 solutions/ex2/ex2.py

test: $(VENV)/.dev
	$(BIN)/python -m pytest -n auto $(ARGS)

test-deep: $(DEEP)/.dev
	$(DEEP)/bin/python -m pytest -n auto -m "deep and not slow" $(ARGS)

test-all: $(VENV)/.dev $(DEEP)/.dev
	$(BIN)/python -m pytest -n auto -m "not deep" $(ARGS)
	$(DEEP)/bin/python -m pytest -n auto -m deep $(ARGS)

test-cold: $(VENV)/.dev
	GRADE_TEST_COLD=1 $(BIN)/python -m pytest -n auto $(ARGS)

# The pages again, in Debian's firefox-esr.
test-firefox: $(VENV)/.dev
	GRADE_TEST_BROWSER=firefox $(BIN)/python -m pytest -n auto -m "page and not slow and not deep" $(ARGS)

test-lowest: $(LOWEST)/.dev
	$(LOWEST)/bin/python -m pytest $(or $(ARGS),-n auto -m "not deep")

test-windows: | $(BIN)/uv
	UV=$(BIN)/uv WORK=$(VENV)/windows scripts/test_windows.sh $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv

$(VENV)/.installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -e .
	touch $@

# Compiling the libraries' own tests, and tools that seldom start, would take as long again.
$(VENV)/.dev: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python -e ".[dev]"
	-$(BIN)/python -m compileall -qq -j0 -x '/(tests|mypyc?|jedi|debugpy|pip)/' $(VENV)/lib
	touch $@ $(VENV)/.installed

$(DEEP)/.dev: pyproject.toml | $(BIN)/uv
	$(PYTHON) -m venv $(DEEP)
	$(BIN)/uv pip install --quiet --python $(DEEP)/bin/python -e ".[dev]" jax
	$(DEEP)/bin/python -m pip install --quiet --no-compile torch==2.13.0
	-$(DEEP)/bin/python -m compileall -qq -j0 -x '/(tests|mypyc?|jedi|debugpy|pip)/' $(DEEP)/lib
	touch $@

# What users install is pinned at its lowest versions. The tools are then the newest that fit.
$(LOWEST)/.dev: pyproject.toml | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(LOWEST_PYTHON) $(LOWEST)
	$(BIN)/uv pip compile --quiet --python $(LOWEST)/bin/python --resolution lowest-direct \
		--extra canvas --extra dask --extra review pyproject.toml --output-file $(LOWEST)/pins.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST)/bin/python --constraints $(LOWEST)/pins.txt -e ".[dev]"
	touch $@
