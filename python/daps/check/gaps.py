"""The goal at each `sorry` and its premises, from the compiled modules and the index."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from daps.asking.answers import Premise
from daps.check.audit import Audited
from daps.check.findings import Gap
from daps.check.targets import Module
from daps.discovery import ServerFiles
from daps.library.lemmas import user_name
from daps.library.modules import Import
from daps.project import Project, imports_of, in_importable_groups
from daps.server.protocol import Connection, Fields

_REPLY_SECONDS = 60


def _ranking(server: Connection, term: str, **asked: object) -> Fields:
    while True:
        page = server.request(
            "select", goal=term.encode("latin-1"), wait=True, patience=1000, **asked
        )
        if not page.get("progress"):
            return page


def _open(server: Connection, project: Project, module: Module) -> str:
    header = {"module": module.name, "is_module": module.header["isModule"]}
    header["root"] = str(project.folder)
    imports = imports_of(module.header)
    reply = server.request(
        "open", search_path=project.search_path, imports=imports, is_built=True, **header
    )
    return str(reply["context"])


def _advise(project: Project, home: Path, audited: Sequence[Audited], count: int) -> None:
    imports = [*map(Import, dict.fromkeys(one.module.name for one in audited))]
    with (
        project.start_tool("Gaps", imports, home) as lean,
        Connection(ServerFiles(home).ensure_running(), _REPLY_SECONDS) as server,
    ):
        declarations = [(one.owner, one.with_sorries) for one in audited]
        described = lean.ask({"declarations": declarations, "premises": []})["declarations"]
        pages: list[tuple[Gap, Fields]] = []
        pairs = zip(audited, described, strict=True)
        for module, group in groupby(pairs, key=lambda pair: pair[0].module):
            context = _open(server, project, module)
            for one, read in group:
                goals: dict[tuple[int, int], Any] = {
                    (gap["line"], gap["column"] + 1): gap for gap in reversed(read["gaps"])
                }
                place = {"context": context, "before": read["id"].encode("latin-1")}
                place["theorem"] = user_name(one.owner)
                for gap in one.finding.gaps:
                    if goal := goals.get((gap.line, gap.column)):
                        gap.goal = goal["goal"]
                        if term := goal["term"]:
                            pages.append((gap, _ranking(server, term, count=count, **place)))
        names = sorted({name for _, page in pages for name in page["names"].splitlines()})
        printed = lean.ask({"declarations": [], "premises": names})["premises"]
    details = dict(zip(names, printed, strict=True))
    for gap, page in pages:
        columns = (page[field].split("\n") for field in ("names", "reasons", "witnesses"))
        for score, name, reason, witness in zip(page["scores"], *columns, strict=False):
            shown, statement, origin = details[name]
            why = reason + f" `{witness}`" * bool(witness)
            gap.premises.append(Premise(shown, score, statement, origin, why))


def advise(project: Project, home: Path, audited: Sequence[Audited], count: int) -> None:
    """Fills in the findings' gaps."""
    by_module = defaultdict(list)
    for one in audited:
        by_module[one.module.name].append(one)
    in_importable_groups(
        lambda some: _advise(project, home, [one for m in some for one in by_module[m]], count),
        sorted(by_module),
    )
