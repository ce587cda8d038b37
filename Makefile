PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test test-slow test-arm test-windows lint bench

demo: $(VENV)/.installed
	$(BIN)/th examples/tour.lua

test: $(VENV)/.installed-dev
	$(BIN)/pytest -n auto

test-slow: $(VENV)/.installed-dev
	$(BIN)/pytest -m slow

# Needs wine and micromamba. ARGS go to pytest.
test-windows:
	PYTHON=$(PYTHON) tests/windows/wine.sh $(VENV)-windows $(ARGS)

# Needs qemu-user, libc6-arm64-cross and micromamba. ARGS go to pytest.
test-arm:
	PYTHON=$(PYTHON) tests/arm/qemu.sh $(VENV)-arm $(ARGS)

# luacheck is given folders, because it would follow Wine's link to / in $(VENV)-windows.
lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	luacheck --quiet benchmarks examples lua mkltorch_lua tests

# TORCH7 is a real Torch7's `th`, and CHECKOUTS a folder of public programs.
bench: $(VENV)/.installed-dev
	$(BIN)/python benchmarks/run.py $(if $(TORCH7),--torch7 $(TORCH7)) \
		$(if $(CHECKOUTS),--checkouts $(CHECKOUTS)) $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --editable '.[dev]'
	touch $@ $(VENV)/.installed
