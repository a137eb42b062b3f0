"""Compiles the inner loops with numba, once per installation."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
from numpy.typing import NDArray

from daps.release import PACKAGE
from daps.storage import digest_files

Array: TypeAlias = NDArray[Any]
_Function = TypeVar("_Function", bound=Callable[..., Any])

# Numba notices only edits to a function's own file, not to the files whose code it inlines.
_kernels = sorted([*PACKAGE.glob("library/*.py"), *PACKAGE.glob("rank/*.py")])
numba.config.CACHE_DIR = str(
    PACKAGE / "__pycache__" / digest_files(p for p in _kernels if b"@jit" in p.read_bytes())[:16]
)


def jit(function: _Function) -> _Function:
    """Compiles `function`. It releases the GIL, so that indexing does not hold up queries."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
