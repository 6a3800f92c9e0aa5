VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip
export PATH := $(abspath $(BIN)):$(PATH)

# The version that .python-version names or, failing that, a newer one. A version manager may refuse
# to run any other inside this directory, so each is also tried from outside it.
ifndef PYTHON
PYTHON := $(shell for name in python$$(cat .python-version) python3.15 python3; do \
	for directory in . /; do (cd $$directory && $$name -c \
	'import sys; assert sys.version_info >= (3, 14); print(sys.executable)') 2>/dev/null && exit; \
	done; done)
endif
ifeq ($(PYTHON),)
$(error morphoscope needs Python 3.14 or later. Install it, or name it as in `make PYTHON=/path/to/python`)
endif

# fairseq's extensions are compiled against one Python and one torch, so each pair keeps its wheel.
PYTHON_TAG := $(shell "$(PYTHON)" -c "import sys; print(sys.implementation.cache_tag)")
TORCH_VERSION := $(shell sed -n 's/^torch==//p' constraints.txt)
WHEELS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/morphoscope/$(PYTHON_TAG)-torch$(TORCH_VERSION)
CREATED := $(VENV)/created-$(PYTHON_TAG)
# Stamp files: the package alone, with the `dev` extra, and with the `docs` extra.
RUNTIME := $(VENV)/installed-runtime
INSTALLED := $(VENV)/installed-dev
DOCS := $(VENV)/installed-docs
PACKAGES := ddag_morph fairseq_plugins morphdata morphoscope probing

# On Linux, torch's default build brings gigabytes of NVIDIA's libraries. Without a GPU, its CPU build
# is used if one of pip's indexes has it. `make TORCH_BUILD=` selects the default build.
TORCH_BUILD ?= $(shell nvidia-smi -L >/dev/null 2>&1 || echo +cpu)

.PHONY: install demo docs test test-quick test-gpu test-upstream lint bench

install: $(INSTALLED)

demo: $(RUNTIME)
	bash examples/demo.sh

docs: $(DOCS)
	$(BIN)/python .ci/write_reference.py
	$(BIN)/zensical build --clean --strict

test: $(INSTALLED)
	$(BIN)/pytest -q -n 2 --dist loadfile

test-quick: $(INSTALLED)
	$(BIN)/pytest -q -n 2 --dist loadfile -m "not slow and not network"

test-gpu: $(INSTALLED)
	$(BIN)/python -c "import sys, torch; sys.exit(None if torch.cuda.is_available() else 'No GPU')"
	$(BIN)/pytest -q -n auto --maxprocesses 12 -m "gpu or triton"
	$(BIN)/python -m benchmarks.gpu_speed $(ARGS)

# UPSTREAM is an environment with Python 3.10 and upstream fairseq, such as conda-forge's.
test-upstream: $(INSTALLED)
	UPSTREAM_FAIRSEQ="$(or $(UPSTREAM),$(error pass UPSTREAM=DIRECTORY))" $(BIN)/pytest -q -m upstream

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks.speed $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python .ci/check_import_cycles.py $(PACKAGES)

# An environment of another Python version is recreated.
$(CREATED):
	"$(PYTHON)" -m venv --clear $(VENV)
	touch $@

# An isolated build of fairseq would fetch a second torch, and optimizing its C++ doubles the wait.
$(RUNTIME): $(CREATED) pyproject.toml setup.py constraints.txt $(wildcard startup/*.*)
	$(PIP) install -q --no-deps "torch==$(TORCH_VERSION)$(TORCH_BUILD)" 2>/dev/null || \
		echo "No index has torch $(TORCH_VERSION)$(TORCH_BUILD); installing the default build."
	$(PIP) install -q -c constraints.txt torch numpy cython setuptools wheel
	ls "$(WHEELS)"/fairseq_fixed-*.whl 2>/dev/null || CFLAGS=-O0 CXXFLAGS=-O0 $(PIP) wheel \
		-c constraints.txt --no-build-isolation --no-deps -w "$(WHEELS)" fairseq-fixed
	$(PIP) install -q -c constraints.txt "$(WHEELS)"/fairseq_fixed-*.whl -e .
	touch $@

$(INSTALLED) $(DOCS): $(VENV)/installed-%: $(RUNTIME)
	$(PIP) install -q -c constraints.txt -e ".[$*]"
	touch $@
