PYTHON ?= python3
# A folder that holds headneck/, the public masks that some results and benchmarks use.
MASKGAUGE_DATA ?= ../shared/data
export MASKGAUGE_DATA

BIN := .venv/bin
INSTALLED := .venv/installed

.DEFAULT_GOAL := run
.DELETE_ON_ERROR:
.NOTPARALLEL:
.PHONY: run test test-all lint check results history bench help

run: $(INSTALLED) ## measure each library against the true values (the default)
	@$(BIN)/maskgauge run

test: $(INSTALLED) ## run the tests that need no network and no outside data
	$(BIN)/pytest -q -n auto --maxprocesses 4

test-all: test ## also test real installs, LaTeX and HTML, and the public masks if they are there
	$(BIN)/pytest -q -n 2 -m "installs or documents or shared"

lint: $(INSTALLED) ## check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: $(INSTALLED) ## measure again, and fail if any value in results/ has drifted
	$(BIN)/maskgauge check results

bench: $(INSTALLED) ## time maskgauge beside its peers; PAIRS=folder times real pairs instead
	$(BIN)/python -m benchmarks.speed $(if $(PAIRS),"$(PAIRS)")

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-9s %s\n", $$1, $$2}' Makefile

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	@touch $@
