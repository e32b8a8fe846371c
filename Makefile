PYTHON ?= python3
BIN := .venv/bin
DEMO := .retort/demo

.PHONY: demo test quick test-swift lint benchmarks agents

demo: .venv/runtime
	rm -rf $(DEMO) $(DEMO)-solutions
	$(BIN)/pytest --retort-matrix=examples/demo.yaml --retort-dir=$(DEMO)-solutions -n 2
	$(BIN)/pytest --retort-matrix=examples/demo-suite/matrix.yaml --retort-dir=$(DEMO) -n 2
	$(BIN)/retort report --dir $(DEMO) --output $(DEMO)/report.html
	@echo "Open $(DEMO)/report.html. A script played the models, so its figures are made up."

test: .venv/development agents
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

quick: .venv/development
	$(BIN)/pytest -n auto --dist worksteal -m "not slow and not swift" $(ARGS)

# Swift takes 3 GB and several minutes to install, so CI leaves it out.
test-swift: .venv/development
	scripts/install-toolchains swift
	RETORT_REQUIRE_PROGRAMS=1 with-swift $(BIN)/pytest -m swift tests/languages

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry pytest_retort

benchmarks: .venv/development
	for script in $(filter-out benchmarks/ratios.py,$(wildcard benchmarks/*.py)); do \
		echo "== $$script"; scripts/hermetic python $$script || exit; done

# Without npm, the tests that drive real agent CLIs are skipped.
agents: .venv/development
	if command -v npm >/dev/null; then scripts/install-agents; fi

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/runtime: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable .
	touch $@

.venv/development: .venv/runtime
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --group dev
	touch $@
