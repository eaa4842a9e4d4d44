PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint benchmark generated pipelines install

demo: install
	$(BIN)/cortiflow demo scenes --out cortiflow-demo/scenes
	$(BIN)/cortiflow demo stories --out cortiflow-demo/stories --labels
	@echo Open cortiflow-demo/scenes/report.html and cortiflow-demo/stories/report.html

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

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

generated: pipelines
	$(BIN)/python -m cortiflow_pipelines.reference > docs/reference.md

pipelines: install
	$(BIN)/cortiflow compile pipelines/cortiflow.yaml $(OPTIONS)
	$(BIN)/cortiflow compile k8s/components/native-pipeline/pipeline.yaml --kubernetes $(OPTIONS)

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev,kubeflow,umap]'
	touch $@
