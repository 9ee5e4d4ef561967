PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
export MLFLOW_DISABLE_TELEMETRY := true
INSTALL := $(BIN)/pip install --quiet --no-compile --prefer-binary --constraint .venv/tested.txt --editable
# pip would compile on one core, and the libraries' own tests too. A few of their files are not meant to compile.
COMPILE := $(BIN)/python -m compileall -qq -j 0 -x 'site-packages/.*/tests/' .venv/lib src || true

.PHONY: compare test docs ui bench bench-gpu bench-zoo leaderboard

compare: .venv/core
	$(BIN)/mlflow run . -e compare --env-manager local

test: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/zensical build --strict --clean
	$(BIN)/pytest -n 2 --dist loadfile

docs: .venv/docs
	$(BIN)/zensical build --strict --clean
	@echo Open build/docs/index.html

ui: .venv/core
	$(BIN)/straddled ui

bench: .venv/bench
	$(BIN)/python benchmarks/quality.py
	$(BIN)/python benchmarks/epochs.py
	$(BIN)/python benchmarks/sweep.py
	$(BIN)/python benchmarks/routes.py
	$(BIN)/python benchmarks/overhead.py

bench-gpu: .venv/bench
	$(BIN)/python benchmarks/gpu.py

bench-zoo: .venv/bench
	$(BIN)/python benchmarks/zoo

leaderboard: .venv/core
	$(BIN)/python benchmarks/leaderboard.py

.venv/tested.txt: conda.yaml
	$(PYTHON) -m venv .venv
	sed -n 's/^ *- \(.*==.*\)/\1/p' conda.yaml > $@

.venv/core: .venv/tested.txt pyproject.toml
	$(INSTALL) .
	$(COMPILE)
	touch $@

.venv/docs: .venv/tested.txt pyproject.toml
	$(INSTALL) ".[docs]"
	touch $@

.venv/dev .venv/bench: .venv/tested.txt pyproject.toml
	$(INSTALL) ".[torch,keras,onnx,dask,hashing,docs,$(@F)]"
	$(COMPILE)
	touch $@
