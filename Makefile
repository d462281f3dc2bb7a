# Each target sets up what it needs in .venv.
PYTHON ?= python3
VENV ?= .venv
DATA ?= ../shared/data
MODEL ?= ../shared/models/mobilenetv3-small.onnx
BIN := $(VENV)/bin
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -n auto --dist loadfile

.PHONY: demo test test-all lint bench wheels budgets clean
.PRECIOUS: $(VENV)/with-%

demo: $(VENV)/with-demo
	$(BIN)/edge-export demo

test: $(VENV)/with-dev
	$(PYTEST) -m "not slow" $(ARGS)

# Adds emulation, installs, sanitizers, browsers and the real data.
test-all: test
	$(PYTEST) -m slow $(ARGS)

lint: $(VENV)/with-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/with-bench
	$(BIN)/python -m benchmarks --data $(DATA) --model $(MODEL) $(ARGS)

wheels: $(VENV)/with-sim
	rm -rf build
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir build/host .
	$(BIN)/edge-sim wheels build/host/*.whl -o dist

# Records the instruction counts that the tests hold the kernels to, and rewrites the tables in docs/benchmarks.md.
budgets: $(VENV)/with-dev
	$(BIN)/python -m tests.firmware_sim.record --data $(DATA) --model $(MODEL)

clean:
	rm -rf $(VENV) build dist *.egg-info edge/engine/*.so

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# Installing compiles the kernels, so it runs again when they change.
$(VENV)/with-%: pyproject.toml setup.py $(shell find edge/engine/c -type f) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
