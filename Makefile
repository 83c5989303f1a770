# Every target but gpu-check and gpu-bench sets up .venv itself. EXTRAS=cuda13 adds the GPU back end to it.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet
SOURCES := pyproject.toml CMakeLists.txt tools/public_header.py $(shell find distlib -type f -not -name '*.pyc')
# The instruction sets: native is this machine's best, with a unit for each header; all is what users get.
BUILDS ?= native
INSTALLED := .venv/installed$(EXTRAS)-$(BUILDS)
ALL_INSTALLED := .venv/installed$(EXTRAS)-all
# In a checkout, Python finds the sources here and the compiled extension in the environment.
PYTEST := $(BIN)/python -m pytest -n auto --maxprocesses 8 --dist worksteal
# Without bytecode, each of the tests' many interpreters would compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: quickstart test test-cupy test-ptx test-kernels test-interop test-packaging test-arm references lint docs bench accuracy intervals soundness gpu-check gpu-bench

quickstart: $(INSTALLED)
	$(BIN)/python examples/quickstart.py

# ARGS="-k Pareto" runs one family's tests.
test: $(INSTALLED) .venv/group-test
	$(PYTEST) $(ARGS)

references: $(INSTALLED) .venv/group-test
	rm -rf tests/references
	$(PYTEST) --store-references tests/families

test-cupy: $(INSTALLED) .venv/group-test .venv/group-cupy
	$(PYTEST) --mock-gpu --gpu-only

test-ptx: $(INSTALLED) .venv/group-test .venv/group-cupy
	$(PYTEST) --mock-gpu -m ptx

test-kernels: $(INSTALLED) .venv/group-test .venv/group-sass .venv/group-nvcc
	$(PYTEST) -m kernels

test-interop: $(INSTALLED) .venv/group-test .venv/group-interop .venv/group-lint .venv/group-cupy
	$(PYTEST) -m interop
	$(PYTEST) -m interop --mock-gpu --gpu-only tests/interop/test_distributed.py tests/loops

test-packaging: $(ALL_INSTALLED) .venv/group-test
	$(BIN)/python -m pytest -m packaging

test-arm: $(INSTALLED) .venv/group-test
	$(BIN)/python -m pytest -m arm

lint: $(INSTALLED) .venv/group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	find distlib examples tests -name '*.[ch]pp' -o -name '*.cu' -o -name '*.h' | xargs $(BIN)/clang-format --dry-run --Werror

docs: $(INSTALLED) .venv/group-docs
	$(BIN)/python -m mkdocs build --strict

# ARGS=--write updates the tables and charts in docs/.
bench: $(ALL_INSTALLED) .venv/group-test
	$(BIN)/python -m benchmarks $(ARGS)

accuracy: $(INSTALLED) .venv/group-test
	$(BIN)/python -m tools.accuracy $(ARGS)

intervals: $(INSTALLED) .venv/group-test
	$(BIN)/python -m tools.intervals $(ARGS)

soundness: $(INSTALLED) .venv/group-test
	$(BIN)/python -m tools.soundness $(ARGS)

# Offline, with the packages that PYTHON already has. WRAPPER='compute-sanitizer --target-processes all' checks memory.
gpu-check gpu-bench: export PYTHONPATH := $(CURDIR)/build/gpu/site
gpu-check: build/gpu/installed
	$(WRAPPER) $(PYTHON) -m pytest -n auto --maxprocesses 16 --maxschedchunk 1 --gpu-only -m '' --ignore tests/interop/test_distributed.py $(ARGS)

gpu-bench: build/gpu/installed
	$(PYTHON) -m benchmarks.gpu

# The CPU is only the reference here, and its portable build is the quickest to compile.
build/gpu/installed: $(SOURCES)
	$(PYTHON) -c "import cupy; cupy.cuda.runtime.getDeviceCount()" || { echo "this needs CuPy and a GPU" >&2; exit 1; }
	$(PYTHON) -m pip install --quiet --no-index --no-build-isolation --no-deps --upgrade --target build/gpu/site \
		--config-settings=build-dir=build/gpu/cmake --config-settings=cmake.define.DISTLIB_BUILDS=portable .
	touch $@

.venv/pip:
	$(PYTHON) -m venv .venv
	$(PIP) 'pip>=25.1'
	touch $@

.PRECIOUS: .venv/group-%
.venv/group-%: pyproject.toml .venv/pip
	$(PIP) --group $*
	touch $@

# Without isolation the build folder stays valid, so only what changed is compiled again.
.PRECIOUS: .venv/installed$(EXTRAS)-%
.venv/installed$(EXTRAS)-%: $(SOURCES) .venv/group-build
	rm -f .venv/installed*
	PATH="$(CURDIR)/$(BIN):$$PATH" $(PIP) --no-build-isolation '.$(if $(EXTRAS),[$(EXTRAS)])' \
		--config-settings=cmake.define.DISTLIB_BUILDS=$*
	touch $@
