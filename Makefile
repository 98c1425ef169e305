PYTHON ?= python3
BIN := .venv/bin
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --dist loadfile

.PHONY: demo setup tools test test-long lint bench pins clean

demo: setup
	$(BIN)/dendrogate demo

setup: .venv/installed

.venv/installed: pyproject.toml requirements.txt
	$(PYTHON) -c 'import sys; sys.exit("dendrogate needs Python 3.11 or later" if sys.version_info < (3, 11) else 0)'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || $(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint requirements.txt --editable '.[dev]'
	touch $@

tools: setup
	$(BIN)/dendrogate doctor

test: tools
	$(PYTEST)

test-long: tools
	$(PYTEST) -m long

lint: setup
	$(BIN)/ruff check dendrogate tests examples benchmarks
	$(BIN)/ruff format --check dendrogate tests examples benchmarks
	$(BIN)/pyright dendrogate
	$(BIN)/lint-imports

bench: tools
	$(BIN)/python -m benchmarks.commands

pins: setup
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate --extra dev pyproject.toml -o requirements.txt

clean:
	rm -rf build dist
