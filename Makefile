PYTHON ?= python3
# A folder of the public masks that some tests, results and benchmarks use.
MASKGAUGE_DATA ?= ../shared/data
export MASKGAUGE_DATA

BIN := .venv/bin
INSTALLED := .venv/installed

.DEFAULT_GOAL := run
.DELETE_ON_ERROR:
.NOTPARALLEL:
.PHONY: run test test-all floors lint check results history bench help

run: $(INSTALLED) ## measure each library against the true values (the default)
	@$(BIN)/maskgauge run

test: $(INSTALLED) ## run the tests that need no network and no outside data
	$(BIN)/pytest -q -n auto --maxprocesses 4

test-all: test ## also test real installs, LaTeX and HTML, and the public masks if they are there
	$(BIN)/pytest -q -n 2 -m "installs or documents or shared"

# One or two files for each library that a floor could break.
AT_THE_FLOORS := $(addprefix tests/,cli/test_app.py cli/test_score.py datasets/io/test_colours.py \
  datasets/io/test_formats.py datasets/test_job.py datasets/test_protocols.py \
  datasets/test_workers.py reference/components/test_labelling.py reference/jit \
  reference/test_batch.py reporting/scores/test_paper.py reporting/test_formats.py \
  shapes/test_mesh.py)

floors: $(INSTALLED) ## run a short test with the lowest version of everything that is declared
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python build/floors
	$(BIN)/uv pip install --quiet --python build/floors --resolution lowest-direct \
	  --editable ".[monai,medpy,meshes,dask,pandas]" "pytest>=8" "pytest-xdist>=3.5" "hypothesis>=6.100"
	NUMBA_CACHE_DIR=build/floors/kernels build/floors/bin/pytest -q -n 2 $(AT_THE_FLOORS)

lint: $(INSTALLED) ## check style, types and the direction of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: $(INSTALLED) ## measure again, and fail if any value in results/ has drifted
	$(BIN)/maskgauge check results

results: build/rendered ## rebuild whatever in results/ is out of date

history: build/history.measured ## measure what changed in which release, and no other study
	$(BIN)/python -m study render

bench: $(INSTALLED) ## time maskgauge beside its peers; PAIRS=folder times real pairs instead
	$(BIN)/python -m benchmarks.speed $(if $(PAIRS),"$(PAIRS)")

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-9s %s\n", $$1, $$2}' Makefile

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	@touch $@

# A stamp in build/ for each study, which is measured again when the code that it runs changes.
code = $(shell find $(addprefix maskgauge/,$(1)) -type f -not -path '*/__pycache__/*')
ON_LIBRARIES := $(patsubst %,build/%.measured,accuracy conformance lesions history axioms)
ON_REAL_MASKS := $(patsubst %,build/%.measured,headneck protocols anatomy)
MEASURED := $(ON_LIBRARIES) $(ON_REAL_MASKS) build/subvoxel.measured build/matching.measured

$(ON_LIBRARIES): $(call code,adapters harness shapes)
$(ON_REAL_MASKS): $(call code,datasets)
build/anatomy.measured: $(call code,shapes) study/organs.py maskgauge/api/shapes.py
build/subvoxel.measured: $(call code,shapes) study/unseen.py

build/%.measured: study/%.py $(call code,core reference) $(INSTALLED)
	@mkdir -p build
	@if [ -z "$(filter $@,$(ON_REAL_MASKS))" ] || [ -d "$$MASKGAUGE_DATA/headneck" ]; then \
	  echo "Measuring $*" && $(BIN)/python -m study measure $* && touch $@; \
	else echo "Keeping the saved data of $*: set MASKGAUGE_DATA to the public masks"; fi

build/rendered: $(MEASURED) $(wildcard study/*.py study/*.md) $(call code,reporting)
	$(BIN)/python -m study render
	@touch $@
