PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint benchmark pipelines install

demo: install
	$(BIN)/cortiflow demo stories

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: install
	$(BIN)/python benchmarks/ridge.py tall wide banded
	$(BIN)/python benchmarks/surface.py
	$(BIN)/python benchmarks/single_trials.py brain
	$(BIN)/python benchmarks/single_trials.py race

pipelines: install
	$(BIN)/cortiflow compile pipelines/cortiflow.yaml $(OPTIONS)
	$(BIN)/cortiflow compile k8s/components/native-pipeline/pipeline.yaml --kubernetes $(OPTIONS)

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev,kubeflow,umap]'
	touch $@
