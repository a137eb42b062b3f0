"""Compiles the inner loops with numba, once per installation."""

from collections.abc import Callable
from typing import Any, cast

import numba
from numba.core.types.misc import unliteral
from numba.extending import register_jitable
from numpy.typing import NDArray

from daps.release import PACKAGE
from daps.storage import digest_files

type Array = NDArray[Any]

# Numba notices only edits to a function's own file, not to those whose code or constants it takes.
_kernels = sorted(p for part in ("library", "rank", "words") for p in PACKAGE.glob(f"{part}/*.py"))
numba.config.CACHE_DIR = str(PACKAGE / "__pycache__" / digest_files(_kernels)[:16])


def jit[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiles `function`. It releases the GIL, so that indexing does not hold up queries."""
    compiled = numba.njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)(
        function
    )
    template_for = compiled.get_call_template
    # Numba would compile it once more for each constant that another compiled function passes.
    compiled.get_call_template = lambda given, named: template_for(
        tuple(map(unliteral, given)), {name: unliteral(kind) for name, kind in named.items()}
    )
    return cast(Function, compiled)


def inner[Function: Callable[..., Any]](function: Function) -> Function:
    """For a function that only compiled ones call. It needs no costly entry for Python."""
    return cast(Function, register_jitable(error_model="numpy", no_cfunc_wrapper=True)(function))
