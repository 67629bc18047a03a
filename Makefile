BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/has-test
	$(BIN)/fewer demo

test: .venv/has-test
	$(BIN)/pytest

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# For example: make bench CASES="main-job kmeans"
bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(CASES)

$(BIN)/python:
	python3 -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
