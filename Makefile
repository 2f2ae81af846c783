PROFILE ?= demo
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed

.PHONY: run-all test test-colab test-install lint lab address bench bench-features publish validate rehearse lock clean

run-all: $(READY)
	@$(BIN)/retinabook run --profile "$(PROFILE)" $(if $(DATA),--data "$(DATA)") $(ARGS)

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

test-colab: $(READY)
	$(BIN)/pytest tests/environments/test_colab_versions.py $(ARGS)

test-install: $(READY)
	$(BIN)/pytest tests/environments/test_installing.py $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lab: $(READY)
	$(BIN)/jupyter lab notebooks --LabApp.news_url=None --LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate

address: $(READY)
	$(BIN)/python scripts/address.py "$(or $(URL),$(error Give the repository's address as URL=https://...))"

bench: $(READY)
	$(BIN)/python benchmarks/peers.py $(if $(DATA),--data "$(DATA)") $(ARGS)

bench-features: $(READY)
	$(BIN)/python benchmarks/features.py $(ARGS)

publish: $(READY)
	$(BIN)/python scripts/publish.py $(ARGS)

validate: $(READY)
	$(BIN)/python benchmarks/recommended.py "$(or $(DATA),$(error Give the real data sets' folder as DATA=DIR))" $(ARGS)

rehearse: $(READY)
	$(BIN)/python benchmarks/rehearse.py $(ARGS)

lock: $(BIN)/uv
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock

clean:
	rm -rf outputs/*/cache

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

$(READY): requirements.lock pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock --editable .
	@touch $@
