BIN := .venv/bin

.PHONY: demo test test-install test-gpu lint bench bench-gpu

demo: .venv/has-test
	$(BIN)/fewer demo

test: .venv/has-test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

test-install: | $(BIN)/python
	$(BIN)/python tests/install.py

# Fails, where `make test` would skip, if there is no GPU.
test-gpu: .venv/has-test .venv/has-gpu
	FEWER_GPU=cuda $(BIN)/pytest tests/gpu

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# For example: make bench CASES="main-job kmeans"
bench: .venv/has-bench
	$(BIN)/python -m benchmarks $(CASES)

bench-gpu: .venv/has-gpu .venv/has-bench-gpu
	$(BIN)/python -m benchmarks gpu

$(BIN)/python:
	python3 -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
