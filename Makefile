PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: install demo test test-gpu lint

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/aspectune demo

test: install
	$(BIN)/python -m pytest --numprocesses 2 --dist loadgroup

# It installs nothing, as a GPU machine often has no network: it takes .venv if there is one, else $(PYTHON).
GPU_PYTHON := $(if $(wildcard $(INSTALLED)),$(BIN)/python,$(PYTHON))
test-gpu:
	PYTHONPATH=. $(GPU_PYTHON) -m pytest tests/trainables/test_gpu.py; tests=$$?; \
	PYTHONPATH=. $(GPU_PYTHON) benchmarks/gpu.py && exit $$tests

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
