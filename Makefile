PYTHON ?= python$(shell cat .python-version)
# `scripts/toolchain.py` notes the folder of the Lean that it found or installed.
RUN = PATH="$(CURDIR)/.venv/bin:$$(cat .toolchain/bin-folder):$$PATH"
INSTALL = .venv/bin/uv pip install --quiet --system-certs --python .venv --editable
# uv compiles no bytecode ahead, so the first process to import a module must keep it for the rest.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test stress build lint lean

demo: .venv/base lean
	$(RUN) && cd examples/demo && lake build Daps && lake lean Demo.lean

test: .venv/dev build
	$(RUN) && pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder --durations 15

stress: .venv/dev build
	.venv/bin/mypy --platform darwin
	.venv/bin/mypy --platform win32
	$(RUN) && pytest tests/stress

build: lean
	$(RUN) && lake build --wfail Daps DapsTools

lint: .venv/dev
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/lint-imports --no-cache
	.venv/bin/mypy

lean:
	@$(PYTHON) scripts/toolchain.py

.venv/bin/uv:
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet uv

.venv/base: pyproject.toml | .venv/bin/uv
	$(INSTALL) .
	@touch $@

.venv/dev: pyproject.toml | .venv/bin/uv
	$(INSTALL) '.[dev,lean-dojo]'
	@touch $@
