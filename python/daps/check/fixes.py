"""Writes proofs into files. Nothing is kept that Lean has not accepted as a whole."""

import difflib
import json
import re
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from daps.check.journal import Journal, replace_source
from daps.check.survey import Edit, Surveyed
from daps.check.targets import BuildFailure, Targets, build
from daps.library.modules import importers
from daps.library.toolchain import Toolchain
from daps.project import PLAIN_SETUP, Project

_IMPORT_LINE = re.compile(rb"^(?:public |meta )*import Daps[ \t]*(?:\r?\n|\Z)", re.MULTILINE)
# What has a use for DAPS. A match in a comment only keeps an import that could go.
_WANTS_DAPS = re.compile(rb"daps[_.]|Daps\b|suggestions|try\?|\bsorry\b|\badmit\b")


def _lines(content: bytes) -> list[str]:
    """With their ends. To Lean, only a line feed ends a line."""
    return re.findall(r"[^\n]*\n|[^\n]+", content.decode())


def edited(content: bytes, edits: Sequence[Edit]) -> bytes:
    """New lines end as the line that they come into does."""
    text, lines = content.decode(), _lines(content)
    starts = [0, *accumulate(map(len, lines))]
    for (line, column, end_line, end_column), new, _ in sorted(edits, key=lambda e: e.span)[::-1]:
        ended = lines[line - 1] if lines[line - 1].endswith("\n") else lines[line - 2]
        new = new.replace("\n", "\r\n") if ended.endswith("\r\n") else new
        text = text[: starts[line - 1] + column] + new + text[starts[end_line - 1] + end_column :]
    return text.encode()


@dataclass
class Fix:
    surveyed: Surveyed
    edits: list[Edit]
    drops_import: bool = False

    @property
    def content(self) -> bytes:
        content = edited(self.surveyed.content, self.edits)
        return _IMPORT_LINE.sub(b"", content) if self.drops_import else content

    def diff(self) -> str:
        file = self.surveyed.module.file
        # A tab tells `patch` where a name with spaces ends.
        old, new = (f"{side}/{file}" + "\t" * (" " in file) for side in "ab")
        lines = difflib.unified_diff(_lines(self.surveyed.content), _lines(self.content), old, new)
        unended = "\n\\ No newline at end of file\n"
        return "".join(line if line.endswith("\n") else line + unended for line in lines)


def _compiles(project: Project, home: Path, fix: Fix) -> bool:
    toolchain, module = Toolchain(project.search_path, home), fix.surveyed.module
    with tempfile.TemporaryDirectory() as scratch:
        source, setup = Path(scratch, module.source.name), Path(scratch, "setup")
        source.write_bytes(fix.content)
        complete = PLAIN_SETUP | module.setup(project)
        setup.write_text(json.dumps(complete, ensure_ascii=False), encoding="utf-8")
        environment = toolchain.environment(project.search_path, with_tools=False)
        return not subprocess.run(
            [toolchain.lean, "--setup", setup, source],
            cwd=project.folder,
            env=environment | {"DAPS_HOME": str(home)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        ).returncode


def _accepted(project: Project, home: Path, surveyed: Surveyed) -> list[Edit]:
    """The edits with which the file compiles. Halving finds any that spoil it."""
    kept: list[Edit] = []
    pending = [surveyed.edits] if surveyed.edits else []
    while pending:
        some = pending.pop()
        if _compiles(project, home, Fix(surveyed, kept + some)):
            kept += some
        elif len(some) > 1:
            pending += [some[len(some) // 2 :], some[: len(some) // 2]]
        else:
            where = f"{surveyed.module.file}:{some[0].proof.line}"
            surveyed.notes.append(f"{where}: the file does not compile with this proof in place")
    return kept


def plan(project: Project, home: Path, targets: Targets, files: Sequence[Surveyed]) -> list[Fix]:
    fixes = {one.module.name: Fix(one, _accepted(project, home, one)) for one in files}
    imports = {module.name: module.imported for module in targets.modules}
    sources = {module.name: module.source for module in targets.modules}

    def wants_daps(name: str) -> bool:
        content = fixes[name].content if name in fixes else sources[name].read_bytes()
        return bool(_WANTS_DAPS.search(_IMPORT_LINE.sub(b"", content)))

    for name, fix in fixes.items():
        if "Daps" in imports[name] and len(_IMPORT_LINE.findall(fix.content)) == 1:
            heirs = {n for n in importers(imports, [name]) if "Daps" not in imports[n]}
            if not any(map(wants_daps, heirs | {name})):
                fix.drops_import = _compiles(project, home, Fix(fix.surveyed, fix.edits, True))
    return [fix for fix in fixes.values() if fix.edits or fix.drops_import]


def _retreat(fixes: Sequence[Fix], targets: Targets, failure: BuildFailure) -> None:
    """Takes back what the modules that failed can see: first dropped imports, and then all."""
    imports = {module.name: module.imported for module in targets.modules}
    active = [fix for fix in fixes if fix.edits or fix.drops_import]
    suspects = [
        fix for fix in active if importers(imports, [fix.surveyed.module.name]) & {*failure.modules}
    ] or active
    if not suspects:
        raise failure
    broken = ", ".join(failure.modules) or "the project"
    dropping = [fix for fix in suspects if fix.drops_import]
    for fix in dropping or suspects:
        fix.drops_import, fix.edits = False, fix.edits if dropping else []
        what = "keeps `import Daps`" if dropping else "was put back"
        fix.surveyed.notes.append(f"{fix.surveyed.module.file} {what}, for {broken} to build")


def write(project: Project, targets: Targets, fixes: Sequence[Fix]) -> list[Fix]:
    """Writes and builds until the project does build, and returns the fixes that stay."""
    on_disk = {fix.surveyed.module.name: fix.surveyed.content for fix in fixes}
    journal = Journal(project)
    versions = {fix.surveyed.module.file: [fix.surveyed.content] for fix in fixes}
    while True:
        for fix in fixes:
            versions[fix.surveyed.module.file].append(fix.content)
        journal.note(targets, versions)
        # An import goes only once the files that get DAPS through it have their proofs.
        for fix in sorted(fixes, key=lambda fix: fix.drops_import):
            name, source, file, *_ = fix.surveyed.module
            if replace_source(source, on_disk[name], fix.content):
                on_disk[name] = fix.content
            else:
                del on_disk[name]
                fix.surveyed.notes.append(f"{file} changed meanwhile, and is left alone")
        fixes = [fix for fix in fixes if fix.surveyed.module.name in on_disk]
        try:
            build(project, targets.names)
            journal.close()
            return [fix for fix in fixes if fix.edits or fix.drops_import]
        except BuildFailure as failure:
            _retreat(fixes, targets, failure)
