# `make demo` and `make test` do their own set-up, in .venv. They need Python 3.11+ and Rust 1.89+.

PYTHON ?= python3
# Many tests wait on a server, so one more worker than cores keeps them busy.
JOBS ?= $(shell expr `getconf _NPROCESSORS_ONLN` + 1)
BIN := $(CURDIR)/.venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python
PYTEST := $(BIN)/pytest -q -n $(JOBS) --dist worksteal
RUST := Cargo.toml Cargo.lock $(shell find rust -name '*.rs' -o -name Cargo.toml)

.PHONY: demo test test-slow test-all lint gauntlet bench

demo: .venv/.adlc
	$(BIN)/adlc demo

# The fast tier: some tests of every part, and no third-party server.
test: .venv/.tools
	cargo test --quiet --locked -p adlc-core
	$(PYTEST) -m "not slow" $(PYTEST_ARGS)

test-slow: .venv/.tools
	$(PYTEST) -m slow $(PYTEST_ARGS)

test-all: test test-slow

lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	cargo fmt --check
	PYO3_PYTHON=$(BIN)/python cargo clippy --quiet --locked --all-targets -- -D warnings

# adlc's own laws, and its own tests of expectations and the harness, must let no sabotage escape.
gauntlet: .venv/.tools
	$(BIN)/adlc gauntlet ops
	$(BIN)/adlc gauntlet tests adlc.model.expectation adlc.model.matching adlc.harness -- \
		tests/model/test_expectation.py tests/model/test_matching.py \
		tests/test_harness.py tests/test_harness_edges.py tests/test_checkout.py

bench: .venv/.tools
	$(BIN)/pytest -q benches $(BENCH_ARGS)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/.adlc: pyproject.toml $(RUST) | $(BIN)/uv
	$(INSTALL) --reinstall-package adlc --editable .
	touch $@

.venv/.tools: .venv/.adlc
	$(INSTALL) --compile-bytecode --group dev
	touch $@
