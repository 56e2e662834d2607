PYTHON ?= python3
TESTS ?= tests
JOBS ?= 2
BENCH ?=
FUZZ ?=
SECONDS ?= 30

BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
READY := .venv/ready
LOWEST := $(CURDIR)/build/lowest

.PHONY: demo lowest test lint bench fuzz

$(READY): pyproject.toml setup.py $(shell find src -name '*.pyx' -o -name '*.pxi')
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[ai,cluster,dev,sql,web]'
	touch $@

demo: $(READY)
	rm -rf build/demo && mkdir -p build && cp -R examples/library build/demo
	cd build/demo && sh demo.sh

# The demo, on the lowest versions that pyproject.toml allows. It shares the compiled parts in src.
lowest: $(READY)
	rm -rf $(LOWEST) && mkdir -p $(LOWEST) && cp -R examples/library $(LOWEST)/demo
	uv venv --quiet --python $(BIN)/python $(LOWEST)/venv
	uv pip install --quiet --python $(LOWEST)/venv --resolution lowest-direct \
		--requirements pyproject.toml --extra web
	cd $(LOWEST)/demo && export PATH="$(LOWEST)/venv/bin:$$PATH" PYTHONPATH=$(CURDIR)/src \
		&& regesta() { python -m regesta "$$@"; } && . ./demo.sh </dev/null

# Where Python writes no bytecode of its own, each command that a test starts would compile anew.
test: $(READY)
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m pytest --numprocesses $(JOBS) --dist loadfile $(TESTS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(READY)
	$(BIN)/python -m benchmarks $(BENCH)

fuzz: $(READY)
	PYTHONPATH=tests $(BIN)/python -m fuzz $(FUZZ) --seconds $(SECONDS)
