PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: run test test-fast snapshots lint install browser

run: install
	$(BIN)/dman app

test: lint browser
	$(BIN)/dman fetch --model all
	$(BIN)/pytest

# Downloads no model. Tests that parse text are skipped unless the spaCy pipeline is on disk.
test-fast: .venv/installed
	$(BIN)/pytest --offline -m "not slow"

# Rewrites the snapshots of the CLI flags, the JSON keys and the stored keys. Review the diff.
snapshots: .venv/installed
	UPDATE_SNAPSHOTS=1 $(BIN)/pytest tests/regression/test_interfaces.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed
	$(BIN)/dman fetch

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --requirement requirements.txt
	$(BIN)/pip install --no-deps --editable .
	touch $@

# The system's browser if there is one, else Playwright's, else Debian's.
browser: install
	command -v chromium || command -v chromium-browser || command -v google-chrome \
		|| $(BIN)/playwright install chromium \
		|| { root=$$([ "$$(id -u)" = 0 ] || echo sudo); \
			$$root apt-get update && $$root apt-get install --yes chromium; }
