PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install test-policies test test-quick test-kind test-versions lint bench

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "placeproof needs Python 3.11 or newer: run make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[kind,dev]'
	@touch $@

test-policies: install
	$(BIN)/placeproof test $(if $(BACKEND),--backend $(BACKEND)) policies $(ARGS)

test: install
	$(BIN)/pytest -m 'not kind' -n 2 --dist loadfile $(ARGS)

# The readers, renderers and rules, without the slowest oracles. It is the loop for everyday work.
test-quick: install
	$(BIN)/pytest -n 2 --dist loadfile tests/files tests/policy tests/pools tests/gitops tests/workloads tests/rules $(ARGS)

test-kind: install
	$(BIN)/pytest -m kind tests/kind $(ARGS)

test-versions: install
	@for minor in 1.29 1.30 1.31 1.32 1.33 1.34; do \
		$(BIN)/placeproof test --backend embedded --kubernetes $$minor policies -q || exit; \
	done

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

bench: install
	$(BIN)/python -m bench $(ARGS)
