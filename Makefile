PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: reproduce test lint benchmark

reproduce: $(VENV)/installed
	$(BIN)/jaxbai reproduce --out results $(if $(PKIS2),--pkis2 "$(PKIS2)")

test: $(VENV)/installed
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

benchmark: $(VENV)/installed
	$(BIN)/pip install -q -e ".[bench]"
	$(BIN)/python experiments/benchmarks/speed.py $(if $(PKIS2),--pkis2 "$(PKIS2)")
	$(BIN)/python experiments/benchmarks/survey.py reproduce $(if $(PKIS2),--pkis2 "$(PKIS2)")
	for part in field variety duels scaling device survey; do $(BIN)/python experiments/benchmarks/$$part.py || exit; done

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e ".[dev]"
	touch $@
