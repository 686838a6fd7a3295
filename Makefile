# ONNX Runtime has no build for Python 3.15 yet.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --python $(BIN)/python --compile-bytecode --editable

.PHONY: run test lint

run: .venv/.installed
	$(BIN)/caption-studio serve --open $(ARGS)

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses 2 --dist worksteal $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install uv

.venv/.installed: requirements.txt pyproject.toml | $(BIN)/uv
	$(INSTALL) .
	touch $@

.venv/.installed-dev: requirements.txt pyproject.toml | $(BIN)/uv
	$(INSTALL) '.[dev]'
	touch $@ .venv/.installed
