PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST := $(VENV)/lowest
BUILD := $(VENV)/wheel
LEVELS := $(if $(filter x86_64 amd64,$(shell uname -m)),x86-64-v3 x86-64-v4)
PYTEST := -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile
KERNEL_TESTS := tests/nn tests/text/test_tokenizer.py tests/text/test_features.py \
	tests/text/test_ngrams.py tests/text/test_word_cache.py \
	tests/models/*/test_network.py tests/models/test_fuzz.py \
	tests/models/fasttext/test_model.py tests/models/language_model/test_probabilities.py

.PHONY: demo wheel test test-bounds test-lowest lint

demo: $(VENV)/product.stamp
	$(BIN)/lexloom demo

# The kernels are for this Python and Numba. Anywhere else the wheel works too, and compiles its own.
wheel: $(VENV)/product.stamp
	rm -rf $(BUILD) && mkdir -p $(BUILD) && cp -R src pyproject.toml README.md LICENSE $(BUILD)
	for level in $(LEVELS); do \
		NUMBA_CPU_NAME=$$level NUMBA_CPU_FEATURES= NUMBA_CACHE_DIR=$(BUILD)/src/lexloom/runtime/kernels \
			$(BIN)/lexloom compile || exit; \
	done
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir dist $(BUILD)

test: $(VENV)/dev.stamp
	$(BIN)/python $(PYTEST)

# Kernels check no bounds in use, so a stray index would pass the other tests unseen.
test-bounds: $(VENV)/dev.stamp
	NUMBA_BOUNDSCHECK=1 $(BIN)/python $(PYTEST) $(KERNEL_TESTS)

test-lowest: $(LOWEST)/dev.stamp
	$(LOWEST)/bin/python $(PYTEST)

lint: $(VENV)/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Each stamp is written last, so that a step that failed halfway runs again.
$(VENV)/created.stamp:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "lexloom needs Python 3.11 or later. Name one: make PYTHON=python3.12" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)
	@touch $@

$(VENV)/product.stamp: pyproject.toml $(VENV)/created.stamp
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

$(VENV)/dev.stamp: pyproject.toml $(VENV)/created.stamp
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@ $(VENV)/product.stamp

# Holds each dependency at the lowest version that pyproject.toml allows. Those versions have
# wheels for Python 3.11 and 3.12.
$(LOWEST)/dev.stamp: pyproject.toml $(VENV)/created.stamp
	$(PYTHON) -m venv --clear $(LOWEST)
	grep -oE '[[:alnum:]._-]+>=[0-9.]+' pyproject.toml | sed 's/>=/==/' > $(LOWEST)/floors.txt
	$(LOWEST)/bin/python -m pip install --quiet --constraint $(LOWEST)/floors.txt --editable '.[dev]'
	@touch $@
