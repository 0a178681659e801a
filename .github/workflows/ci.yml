name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.10", target: test-all }
          - { python: "3.14", target: test-all }
          - { python: "3.14", target: test-cold }
          - { python: "3.10", target: test-lowest }
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # One test upgrades from the first release.
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      # As root, or the tests that change user would be skipped. They also run as an ordinary one.
      - run: |
          sudo git config --system --add safe.directory '*'
          sudo env "PATH=$PATH" "LD_LIBRARY_PATH=$LD_LIBRARY_PATH" make ${{ matrix.target }}

  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.14"
      - run: make lint

  elsewhere:
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: windows-latest, tests: tests/windows }
          - { os: macos-latest, tests: tests/cli tests/submission tests/runner/test_faults.py tests/authoring/test_references.py }
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.14"
      - run: python -m pip install -e ".[dev]"
      - run: python -m pytest -n auto ${{ matrix.tests }}
      - run: grade validate ex2 --seeds 1
