"""Replays a file for what its compiled module lacks: its calls, and a state to prove in."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from daps.check import git
from daps.check.audit import Audited
from daps.check.findings import Finding, Proof
from daps.check.rules import Rules
from daps.check.targets import Module
from daps.client import Client
from daps.library.toolchain import Toolchain
from daps.project import Project, imports_of
from daps.prove.approach import Approach
from daps.prove.choice import wishes_for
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


class Replay(NamedTuple):
    """All that any machine with the file's imports needs to replay it."""

    file: str
    header: dict[str, Any]
    setup: dict[str, Any] | None
    task: dict[str, Any]
    approach: Approach | None


def replay_of(
    project: Project, surveyed: Surveyed, gaps: Sequence[Audited], rules: Rules
) -> Replay:
    module, content = surveyed.module, surveyed.content
    task = {
        "text": content.decode(),
        "spans": [audited.span for audited in gaps],
        "whole": has_more_than_gaps(project, content, rules),
        "milliseconds": 1000 * rules.seconds * rules.proves,
    }
    return Replay(module.file, module.header, module.stored_setup(), task, rules.approach)


def survey(client: Client, replay: Replay) -> Any:
    """What `DapsTools.Survey` says, with the model's key of the machine that this runs on."""
    project, approach = client.project, replay.approach
    source = project.folder / replay.file
    task = replay.task | {"source": str(source), "wishes": approach and wishes_for(approach)}
    setup = replay.setup or project.setup_of(source, replay.header)
    return project.run_tool("Survey", task, imports_of(replay.header), client.home, setup)


def take_in(
    client: Client, surveyed: Surveyed, gaps: Sequence[Audited], rules: Rules, answer: Any
) -> None:
    """Fills in `surveyed`, and the proofs of `gaps`."""
    project, module, content = client.project, surveyed.module, surveyed.content
    surveyed.notes += [f"{module.file}:{line}: {cause}" for line, cause in answer["failures"]]
    for call in answer["calls"]:
        place = module.name, module.file, call["span"][0], call["span"][1] + 1
        surveyed.calls.append(Finding("call", call["word"], call["declaration"], *place))
    revision = git.revision(project.folder)
    toolchain = f"Lean {Toolchain(project.search_path, client.home).version}"
    for hole in answer["holes"]:
        line, column = hole["span"][0], hole["span"][1] + 1
        attempt, seconds = (
            hole["attempt"],
            rules.approach.seconds if rules.approach else rules.seconds,
        )
        if attempt and attempt["is_void"]:
            surveyed.notes.append(f"{module.file}:{line}: {attempt['error']}")
        if hole["filling"] and not all(map(rules.allows, hole["filling"]["axioms"])):
            surveyed.notes.append(f"{module.file}:{line}: the proof found needs a forbidden axiom")
            hole["filling"] = None
        elif rules.proves and not hole["filling"] and hole["kind"] != "sorry":
            surveyed.notes.append(f"{module.file}:{line}: no text was found to replace this call")
        if filling := hole["filling"]:
            proof = Proof(
                *(hole["declaration"] or "", module.file, line, column, hole["kind"]),
                *(filling["tactics"], filling["notes"], toolchain, VERSION, revision),
                source_sha256=hashlib.sha256(content).hexdigest(),
                budget={"seconds": round(seconds), "threads": hole["threads"]},
                attempt=attempt,
            )
            for gap in (gap for audited in gaps for gap in audited.finding.gaps):
                if (gap.line, gap.column) == (line, column):
                    gap.proof = proof.text
            surveyed.edits.append(Edit(filling["span"], filling["text"], proof))
