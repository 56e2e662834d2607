PYTHON ?= python3
TESTS ?= tests
JOBS ?= 2
MARKS ?= $(if $(CI),,not slow)
BENCH ?=
FUZZ ?=
SECONDS ?= 30

BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
LOWEST := $(CURDIR)/build/lowest

.PHONY: install demo lowest test lint docs messages bench fuzz

# Each target installs only the extras that it needs, into one environment.
.venv/for-demo: EXTRAS = web
.venv/for-tests: EXTRAS = cluster,dev,sql,web
.venv/for-all: EXTRAS = ai,bench,cluster,dev,sql,web
.venv/for-%: pyproject.toml setup.py $(shell find src -name '*.pyx' -o -name '*.pxi')
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[$(EXTRAS)]'
	touch $@ $(IMPLIED)
.venv/for-tests: IMPLIED = .venv/for-demo
.venv/for-all: IMPLIED = .venv/for-demo .venv/for-tests

install: .venv/for-all

demo: .venv/for-demo
	rm -rf build/demo && mkdir -p build && cp -R examples/library build/demo
	cd build/demo && sh demo.sh

# The demo, on the lowest versions that pyproject.toml allows. It shares the compiled parts in src.
lowest: .venv/for-tests
	rm -rf $(LOWEST) && mkdir -p $(LOWEST) && cp -R examples/library $(LOWEST)/demo
	uv venv --quiet --python $(BIN)/python $(LOWEST)/venv
	uv pip install --quiet --python $(LOWEST)/venv --resolution lowest-direct \
		--requirements pyproject.toml --extra web
	cd $(LOWEST)/demo && export PATH="$(LOWEST)/venv/bin:$$PATH" PYTHONPATH=$(CURDIR)/src \
		&& regesta() { python -m regesta "$$@"; } && . ./demo.sh </dev/null

# Where Python writes no bytecode of its own, each command that a test starts would compile anew.
test: .venv/for-tests
	$(BIN)/python -m compileall -q src
	$(BIN)/python -m pytest --numprocesses $(JOBS) --dist loadfile -m '$(MARKS)' $(TESTS)

lint: .venv/for-all
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: .venv/for-tests
	$(BIN)/mkdocs build --strict --site-dir build/site

messages: .venv/for-tests
	$(BIN)/python tools/update_messages.py

bench: .venv/for-all
	$(BIN)/python -m benchmarks $(BENCH)

fuzz: .venv/for-tests
	PYTHONPATH=tests $(BIN)/python -m fuzz $(FUZZ) --seconds $(SECONDS)
