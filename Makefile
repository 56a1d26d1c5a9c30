PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup train lint test test-slow bench

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@

train: setup
	$(BIN)/python -m train.othello_nn $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

test: lint
	$(BIN)/python -m pytest -n auto --dist loadfile

.venv/.installed-slow: .venv/.installed
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[dev,interop,ray]"
	$(BIN)/python -m pip install --quiet --no-deps --upgrade --target .venv/gymnasium-1.2.2 gymnasium==1.2.2
	touch $@

test-slow: .venv/.installed-slow
	$(BIN)/python -m pytest -m slow

# The peers get an environment of their own, which sees what `.venv` holds but never changes it.
PEERS := .venv-peers
SITE_PACKAGES := -c "import sysconfig; print(sysconfig.get_path('purelib'))"

$(PEERS)/.installed: .venv/.installed benchmarks/peers.txt
	$(BIN)/python -m venv --clear $(PEERS)
	$(BIN)/python $(SITE_PACKAGES) > "$$($(PEERS)/bin/python $(SITE_PACKAGES))/project.pth"
	$(PEERS)/bin/python -m pip install --quiet -c constraints.txt -r benchmarks/peers.txt
	touch $@

bench: $(PEERS)/.installed
	$(PEERS)/bin/python -m benchmarks $(ONLY) -- $(ARGS)
