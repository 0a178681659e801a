# Each target does its own set-up, in .venv, and needs only Python 3.10 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# The tests start hundreds of processes, which would each compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all test-windows lint bench

demo: $(VENV)/.installed
	$(BIN)/grade ex2 solutions/ex2/ex2.py

test: $(VENV)/.dev
	$(BIN)/python -m pytest -n auto

test-all: $(VENV)/.dev
	$(BIN)/python -m pytest -n auto -m ""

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
