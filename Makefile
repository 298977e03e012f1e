# make report [STUDY=path]   write reports/<study>/memo.pdf; the default is the example
# make report SCREEN=file    the same from a results file, drafting its study file first;
#                            OPTIONS="..." answers its questions in advance
# make quick                 lint, types and the quicker tests
# make test                  lint, types and every test
# make bench [TABLES=folder] the speed figures in docs/evidence.md

ifeq ($(OS),Windows_NT)
$(error screenvoi does not run on Windows itself. Install WSL with `wsl --install`, and run make there)
endif

BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --root-user-action ignore --no-compile
# On every core, unlike pip. Where PYTHONDONTWRITEBYTECODE is set, nothing else would write it.
BYTECODE := $(BIN)/python -m compileall -qq -j 0 -x '/tests/' .venv/lib/python*/site-packages src || true
STUDY ?= data/arylation

.PHONY: report quick test lint bench setup setup-and-lint

report: .venv/installed
	@$(BIN)/screenvoi setup --no-compile
ifdef SCREEN
	@$(BIN)/screenvoi init "$(SCREEN)" --report-under reports $(OPTIONS)
else
	@$(BIN)/screenvoi report "$(STUDY)" --out-under reports
endif

quick: setup-and-lint
	$(BIN)/pytest -n 2 -q -m quick

test: setup-and-lint
	$(BIN)/pytest -n 2 -q

# Side by side, with mypy in the gaps where one part of a program waits for another.
setup-and-lint: .venv/test-tools
	@$(MAKE) --no-print-directory -j 2 setup lint

lint: .venv/test-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	nice -n 6 $(BIN)/mypy

bench: setup
	$(BIN)/python benchmarks/speed.py $(if $(TABLES),--tables "$(TABLES)")

setup: .venv/test-tools
	@$(BIN)/screenvoi setup --quiet

.venv/test-tools: pyproject.toml .venv/built
	$(PIP) --editable ".[dev]"
	@$(BYTECODE)
	@touch $@ .venv/installed

.venv/installed: pyproject.toml .venv/built
	$(PIP) --editable .
	@$(BYTECODE)
	@touch $@

# Python 3.9, which macOS and RHEL 9 come with, gets the last py-rattler that supports it.
.venv/built: .python-version
	@python3 -c 'import sys; sys.exit(sys.version_info < (3, 9) and "python3 must be 3.9 or later.")'
	@echo "Building .venv (once, a few minutes)"
	python3 -m venv .venv-bootstrap
	.venv-bootstrap/bin/python -m pip install --quiet --only-binary :all: "py-rattler>=0.15,<0.31"
	.venv-bootstrap/bin/python scripts/bootstrap.py "$(CURDIR)/.venv"
	rm -rf .venv-bootstrap
	@touch $@
