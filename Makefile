PYTHON ?= python$(shell cat .python-version)
# `scripts/toolchain.py` notes the folder of the Lean that it found or installed.
RUN = PATH="$(CURDIR)/.venv/bin:$$(cat .toolchain/bin-folder):$$PATH"

.PHONY: demo test stress build lint lean

demo: .venv/base lean
	$(RUN) && cd examples/demo && lake build Daps && lake lean Demo.lean

test: .venv/dev build
	$(RUN) && pytest --numprocesses 2 --dist loadfile

stress: .venv/dev build
	$(RUN) && pytest tests/stress

build: lean
	$(RUN) && lake build --wfail Daps DapsTools

lint: .venv/dev
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy

lean: .venv/base
	@.venv/bin/python scripts/toolchain.py

.venv/base: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable .
	@touch $@

.venv/dev: .venv/base
	.venv/bin/pip install --quiet --editable '.[dev]'
	.venv/bin/pip install --quiet --ignore-requires-python --editable '.[lean-dojo]'
	@touch $@
