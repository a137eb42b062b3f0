"""Replays a file for what its compiled module lacks: its calls, and the goals at its gaps."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from daps.asking.answers import Premise
from daps.check import git
from daps.check.audit import Audited
from daps.check.findings import Finding, Gap, Proof
from daps.check.rules import Rules
from daps.check.targets import Module
from daps.library.toolchain import Toolchain
from daps.project import Project, imports_of
from daps.release import VERSION


class Edit(NamedTuple):
    """`span` is the line and column of each end, as Lean counts them."""

    span: list[int]
    text: str
    proof: Proof


@dataclass
class Surveyed:
    module: Module
    # The file as it was read. A fix applies to these bytes or not at all.
    content: bytes
    calls: list[Finding] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def may_have_calls(project: Project, content: bytes) -> bool:
    return b"daps_" in content and project.has_daps


def has_more_than_gaps(project: Project, content: bytes, rules: Rules) -> bool:
    return may_have_calls(project, content) or (rules.proves and b"suggestions" in content)


def _note_gap(hole: dict[str, Any], gaps: Sequence[Audited]) -> None:
    """Enters a goal in the finding that it belongs to. Lean marks not every `sorry`'s place."""
    line, column = hole["span"][0], hole["span"][1] + 1
    around = [one.finding for one in gaps if one.span[0] <= line <= one.span[1]]
    marked = [gap for one in around for gap in one.gaps if (gap.line, gap.column) == (line, column)]
    if not marked and around:
        marked.append(Gap(line, column))
        around[0].gaps = sorted([*around[0].gaps, *marked], key=lambda gap: (gap.line, gap.column))
    for gap in marked:
        gap.goal, gap.premises = hole["goal"], [Premise(*fields) for fields in hole["premises"]]
        gap.proof = hole["filling"] and hole["filling"]["tactics"]


def survey(
    project: Project, home: Path, surveyed: Surveyed, gaps: Sequence[Audited], rules: Rules
) -> None:
    """Fills in `surveyed`, and the goals, premises and proofs of `gaps`."""
    module, content = surveyed.module, surveyed.content
    task = {
        "source": str(module.source),
        "text": content.decode(),
        "spans": [audited.span for audited in gaps],
        "whole": has_more_than_gaps(project, content, rules),
        "count": rules.count,
        "milliseconds": 1000 * rules.seconds * rules.proves,
    }
    setup = project.setup_of(module.source, module.header)
    answer = project.run_tool("Survey", task, imports_of(module.header), home, setup)
    surveyed.notes += [f"{module.file}:{line}: {cause}" for line, cause in answer["failures"]]
    for call in answer["calls"]:
        place = module.name, module.file, call["span"][0], call["span"][1] + 1
        surveyed.calls.append(Finding("call", call["word"], call["declaration"], *place))
    revision = git.revision(project.folder)
    toolchain = f"Lean {Toolchain(project.search_path, home).version}"
    for hole in answer["holes"]:
        line, column = hole["span"][0], hole["span"][1] + 1
        if hole["filling"] and not all(map(rules.allows, hole["filling"]["axioms"])):
            surveyed.notes.append(f"{module.file}:{line}: the proof found needs a forbidden axiom")
            hole["filling"] = None
        elif rules.proves and not hole["filling"] and hole["kind"] != "sorry":
            surveyed.notes.append(f"{module.file}:{line}: no text was found to replace this call")
        if hole["kind"] == "sorry":
            _note_gap(hole, gaps)
        if filling := hole["filling"]:
            proof = Proof(
                *(hole["declaration"] or "", module.file, line, column, hole["kind"]),
                *(filling["tactics"], filling["notes"], toolchain, VERSION, revision),
                source_sha256=hashlib.sha256(content).hexdigest(),
                budget={"seconds": rules.seconds, "threads": hole["threads"]},
            )
            surveyed.edits.append(Edit(filling["span"], filling["text"], proof))
