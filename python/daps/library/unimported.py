"""The built modules that a file does not import, but could."""

import re
from collections.abc import Mapping, Sequence

from daps.library.modules import (
    Import,
    Outline,
    built_modules,
    components,
    importers,
    is_leans_own,
    visible_modules,
)
from daps.library.sources import Declared
from daps.library.view import Header

# The probability from which a premise is worth an import.
STRONG_MATCH = 0.25
# Metaprograms, which no proof needs.
_TOOLING = {"Daps", "DapsTools", "Lake", "Lean"}
_STAND_IN = "«all that is not imported»"
_MAX_STATEMENT = 600


def importable_modules(folders: Sequence[str]) -> list[str]:
    """Of the toolchain only `Std`, which imports all of its parts."""
    packages = (folder for folder in folders if not is_leans_own(folder))
    built = (module for folder in packages for module in built_modules(folder))
    return [module for module in built if components(module)[0] not in _TOOLING] + ["Std"]


def with_all_imported(
    header: Header, outlines: Mapping[str, Outline]
) -> tuple[Header, dict[str, Outline]]:
    """The file as it would be with one more import, of a module that imports all that it may."""
    imports = {module: outline.imported for module, outline in outlines.items()}
    barred = importers(imports, [header.module])
    barred |= visible_modules(header.imports, header.is_module, outlines).keys()
    more = [
        outline._replace(imports=())
        for module, outline in outlines.items()
        if module not in barred
        and components(module)[0] not in _TOOLING
        and (outline.is_module or not header.is_module)
    ]
    stand_in = Outline(_STAND_IN, "", True, tuple(Import(outline.name) for outline in more))
    wider = header._replace(imports=[*header.imports, Import(_STAND_IN)])
    return wider, {**outlines, **{outline.name: outline for outline in (*more, stand_in)}}


def statement_in(declared: Declared) -> str:
    """The binders and the conclusion as the source has them: the text before the proof."""
    depth = 0
    for mark in re.finditer(r"[(\[{⟨⦃]|[)\]}⟩⦄]|:=|\n\s*\| |\swhere\b|$", declared.after_name):
        if mark[0] and mark[0] in "([{⟨⦃)]}⟩⦄":
            depth += 1 if mark[0] in "([{⟨⦃" else -1
        elif depth <= 0:
            break
    statement = declared.after_name[: mark.start()].strip().removeprefix(": ")
    return statement[:_MAX_STATEMENT] + "…" * (len(statement) > _MAX_STATEMENT)
