"""What a caller can use, from the lists that it sends in place of its file's header."""

from collections.abc import Collection, Mapping

import numpy as np

from daps.library.modules import Import, Outline, visible_modules
from daps.library.store import Store
from daps.library.view import HIDDEN, Header, Imported


def _direct_imports(listed: Collection[str], outlines: Mapping[str, Outline]) -> list[Import]:
    """The modules that nothing else in the list brings."""
    edges = [edge for module in listed for edge in outlines[module].imports]
    brought = visible_modules(edges, False, outlines)
    return [Import(module) for module in listed if module not in brought]


def imported_by(
    store: Store,
    outlines: Mapping[str, Outline],
    modules: Collection[str],
    is_module: bool,
    opened: Collection[str],
) -> Imported:
    """
    A `module` file also lists modules of which it has loaded only the code. So the list is not
    taken at its word, but followed from its top by the rules for imports.
    """
    listed = [module for module in modules if module in outlines]
    imports = [*_direct_imports(listed, outlines), *(Import(m, is_all=True) for m in opened)]
    imported = Imported(store, Header("", is_module, imports), outlines)
    # Clients leave out the modules that they want nothing from.
    wanted = np.zeros(len(imported.state), bool)
    for module in listed:
        span = store.shard_rows[outlines[module].key]
        wanted[span.start : span.stop] = True
    imported.state[~wanted] = HIDDEN
    return imported
