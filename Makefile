# Both `make demo` and `make test` set up their own environment in .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
# The tools for development take pip minutes. uv compiles ahead only if imports may not do it.
UV_INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraints constraints.txt \
	$(addprefix --find-links ,$(PIP_FIND_LINKS)) $(if $(PYTHONDONTWRITEBYTECODE),--compile-bytecode)

.PHONY: demo test test-newest test-oldest lint benchmarks

demo: $(VENV)/base.done
	$(BIN)/ensemble-eval score ensemble_eval/example/demo/answers.jsonl --out runs/trivia

# glibc keeps the memory of freed arrays, since faulting it in again takes a tenth of a fit's time.
test: lint
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 GLIBC_TUNABLES=glibc.malloc.hugetlb=1 \
	MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 MALLOC_TOP_PAD_=16777216 \
	$(BIN)/pytest -n 2 --dist loadfile

# RANGES=short runs only `score` and a local LLM judge.
test-newest test-oldest: $(VENV)/uv.done
	PATH="$$PATH:$(abspath $(BIN))" PYTHON=$(PYTHON) .ci/ranges $(@:test-%=%) $(RANGES)

lint: $(VENV)/dev.done
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmarks: $(VENV)/benchmarks.done
	$(BIN)/python -m benchmarks $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/base.done: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/uv.done: constraints.txt | $(BIN)/python
	$(INSTALL) uv
	touch $@

$(VENV)/dev.done: pyproject.toml $(VENV)/uv.done
	$(UV_INSTALL) --editable '.[dev]'
	touch $@

$(VENV)/benchmarks.done: pyproject.toml $(VENV)/uv.done
	$(UV_INSTALL) --editable '.[dev,benchmarks]'
	touch $@
