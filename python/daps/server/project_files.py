"""What a project's own files add to a query and its answer. It is read where Lean runs."""

from daps.library.sources import Declared, find_declaration
from daps.library.unimported import statement_in
from daps.server.imports import Imports
from daps.server.protocol import Fields, field


def note_plan(imports: Imports, params: Fields) -> None:
    """Gives a goal's `params` its `plan`, or `is_planning` while the blueprint is being read."""
    theorem = field(params, "theorem", str, "")
    plans = imports.blueprint.plans(since=imports.opened) if theorem and imports.blueprint else {}
    params["plan"], params["is_planning"] = (plans or {}).get(theorem), plans is None


def _declared(imports: Imports, params: Fields, module: str | None, name: str) -> Declared | None:
    # A team's server may name any module, and only those that were sent to it are looked for.
    if module not in imports.progress.outlines:
        return None
    source_path = [str(folder) for folder in field(params, "source_path", list, [])]
    return find_declaration(module, name, imports.workspace.folders, source_path)


def with_sibling_texts(imports: Imports, params: Fields, page: Fields) -> Fields:
    for sibling in page.get("siblings", ()):
        name, _, module, _ = sibling
        sibling[2] = (_declared(imports, params, module, name) or Declared()).text
    return page


def with_statements(wide: Imports, params: Fields, found: Fields) -> Fields:
    """The first of the `unimported` premises that have a source."""
    premises = [
        [name, score, module, max(1, declared.line), statement_in(declared)]
        for name, score, module in found["premises"]
        if (declared := _declared(wide, params, module, name))
    ]
    return found | {"premises": premises[: field(params, "count", int)]}
