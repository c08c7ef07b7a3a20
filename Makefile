# Needs Python 3.11 or later, make and a C compiler. Each target installs what it uses into $(VENV).
# The two TVM distributions cannot share a process, so `apache-tvm` goes into $(STIR_VENV).

PYTHON ?= python3
VENV ?= .venv
STIR_VENV ?= $(VENV)-stir
FILECHECK ?= filecheck
BIN = $(VENV)/bin

.PHONY: demo test lit pytest pytest-stir sweep lint format docs bench bench-stir gpu-bundle clean

demo: $(VENV)/.tvm
	$(BIN)/python examples/demo.py

test: lit pytest pytest-stir

# For example: make lit FILECHECK=FileCheck-22
lit: $(VENV)/.dev
	$(BIN)/lit -sv --param filecheck=$(FILECHECK) test

pytest: $(VENV)/.dev
	$(BIN)/pytest -q -n auto

pytest-stir: $(STIR_VENV)/.stir-dev
	$(STIR_VENV)/bin/pytest -q -n auto test/stir

# Each Relax operator at all its dtypes and shapes, of which `make test` tries one.
sweep: $(STIR_VENV)/.stir-dev
	TIRX_FULL_SWEEP=1 $(STIR_VENV)/bin/pytest -q -n auto test/stir/test_operator_sweep.py

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.dev
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

docs: $(VENV)/.tvm
	$(BIN)/python docs/generate.py
	$(BIN)/python -c 'import tirx_dialect.irdl as i; i.IRDL_FILE.write_text(i.irdl_text())'

# For example: make bench BENCH="kernels --threads 1 2"
bench: $(VENV)/.bench
	$(BIN)/python benchmarks/run.py $(BENCH)

bench-stir: $(STIR_VENV)/.stir-dev
	$(STIR_VENV)/bin/python benchmarks/run.py kernels $(BENCH)
	$(STIR_VENV)/bin/python benchmarks/transformer_block.py

# Needs nvcc, for TVM's kernels. For example: make gpu-bundle BUNDLE="--arch sm_89"
gpu-bundle: $(VENV)/.dev $(STIR_VENV)/.stir-dev
	$(BIN)/python benchmarks/gpu_bundle.py --also $(STIR_VENV)/bin/python $(BUNDLE)

clean:
	rm -rf build dist .mypy_cache .ruff_cache .pytest_cache .hypothesis .import_linter_cache

$(BIN)/pip $(STIR_VENV)/bin/pip: %/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Set PYTHON to Python 3.11 or later.")'
	$(PYTHON) -m venv $*

# Each of these files records that the extra of its name is installed.
$(VENV)/.tvm $(VENV)/.bench $(VENV)/.dev: $(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	@touch $@

$(STIR_VENV)/.stir-dev: pyproject.toml | $(STIR_VENV)/bin/pip
	$(STIR_VENV)/bin/pip install --quiet --disable-pip-version-check --editable '.[stir-dev]'
	@touch $@
