PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt
COMPILE := $(BIN)/python -m compileall -q streamer  # as pip does, but for an editable install
DECLARED := pyproject.toml constraints.txt

.PHONY: help demo test lint bench-tools constraints

help:  ## list these commands
	@sed -n 's/^\([a-z-]*\):.*## /make \1: /p' Makefile

demo: .venv/has-streamer  ## watch a simulated crowd go through the pipeline
	$(BIN)/streamer demo

test: .venv/has-test  ## run the tests; pass pytest arguments in ARGS, and -n0 for one process
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

lint: .venv/has-lint  ## check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench-tools: .venv/has-bench  ## install what benchmarks/ compares with

constraints: | $(BIN)/pip  ## pin new dependencies; ARGS=--upgrade moves the old pins too
	$(BIN)/pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip compile --quiet --all-extras --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make constraints" -o constraints.txt pyproject.toml $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "streamer needs Python 3.11 or later; name one with: make PYTHON=python3.12 ..." >&2; \
		exit 1; }
	$(PYTHON) -m venv .venv

.venv/has-streamer: $(DECLARED) | $(BIN)/pip
	@echo "Installing streamer into .venv; the first time takes about a minute."
	$(INSTALL) -e .
	@$(COMPILE)
	@touch $@

.venv/has-%: $(DECLARED) | $(BIN)/pip
	$(INSTALL) -e '.[$*]'
	@$(COMPILE)
	@touch $@ .venv/has-streamer
