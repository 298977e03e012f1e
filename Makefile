# make report [STUDY=path]   write reports/<study>/memo.pdf; the default is the example
# make report SCREEN=file    the same from a results file, drafting its study file first;
#                            OPTIONS="..." answers its questions in advance
# make test                  lint, types and tests
# make bench [TABLES=folder] the speed table in docs/speed.md

BIN := .venv/bin
STUDY ?= data/arylation

.PHONY: report test bench setup

report: setup
ifdef SCREEN
	@$(BIN)/screenvoi init "$(SCREEN)" --report-under reports $(OPTIONS)
else
	@$(BIN)/screenvoi report "$(STUDY)" --out-under reports
endif

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n 2 -q

bench: setup
	$(BIN)/python benchmarks/speed.py $(if $(TABLES),--tables "$(TABLES)")

setup: .venv/installed
	@$(BIN)/screenvoi setup --quiet

.venv/installed: pyproject.toml .venv/built
	$(BIN)/python -m pip install --quiet --root-user-action ignore --editable ".[dev]"
	@touch $@

.venv/built:
	@echo "Building .venv (once, a few minutes)"
	python3 -m venv .venv-bootstrap
	.venv-bootstrap/bin/python -m pip install --quiet "py-rattler>=0.30,<0.31"
	.venv-bootstrap/bin/python scripts/bootstrap.py "$(CURDIR)/.venv"
	rm -rf .venv-bootstrap
	@touch $@
