# `make train` and `make test` install what they need into .venv first.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: train test lint install

train: install
	$(BIN)/accelerate launch recipes/train.py $(ARGS)

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev,boosting,deepspeed]"
	touch $@
