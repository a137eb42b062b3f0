"""A report for people, for GitHub's annotations and as SARIF."""

import secrets
import textwrap
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from daps.check.baseline import key_of
from daps.check.findings import Finding, Gap, Proof, Report
from daps.release import VERSION

_RULES = {
    "sorry": "A declaration rests on `sorry`",
    "axiom": "A declaration rests on an axiom that is not allowed",
    "call": "A call of DAPS is left in the source",
}


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _advice(gap: Gap, with_proof: bool) -> Iterator[str]:
    yield f"  `sorry` at {gap.line}:{gap.column}"
    if gap.goal:
        yield textwrap.indent("⊢" + gap.goal.partition("⊢")[2], "    ")
    yield from (f"    {p.score:4.0%} {p.name} : {p.statement}" for p in gap.premises)
    if gap.proof and with_proof:
        yield f"    Proof:\n{textwrap.indent(gap.proof, '      ')}"


def _described(finding: Finding, with_proofs: bool = True) -> str:
    advice = (line for gap in finding.gaps for line in _advice(gap, with_proofs))
    return "\n".join([finding.message, *advice])


def _proof_lines(proof: Proof) -> str:
    did = "wrote a proof" if proof.written else "found a proof"
    notes = "".join(f"\n  Note: {note}" for note in proof.notes)
    heading = f"{proof.file}:{proof.line}:{proof.column}: {did} in `{proof.theorem}`"
    return f"{heading}\n{textwrap.indent(proof.text, '    ')}{notes}"


def summary(report: Report) -> str:
    size = f"{_counted(report.theorems, 'theorem')} in {_counted(report.modules, 'module')}"
    found = _counted(len(report.findings), "new finding" if report.known else "finding")
    parts = [f"Checked {size}: {found}."]
    if report.known:
        parts.append(f"{len(report.known):,} in the baseline.")
    if report.resolved:
        parts.append(f"{report.resolved:,} of the baseline resolved; write it again to drop them.")
    if report.proofs:
        written = sum(proof.written for proof in report.proofs)
        parts.append(f"{_counted(len(report.proofs), 'proof')} found, {written:,} written.")
    if report.fixed_files:
        parts.append(f"Changed {', '.join(report.fixed_files)}.")
    return "\n".join([*(f"Note: {note}" for note in report.notes), " ".join(parts)])


def for_people(report: Report) -> str:
    findings = (f"{f.file}:{f.line}:{f.column}: {_described(f, False)}" for f in report.findings)
    return "\n".join([*findings, *map(_proof_lines, report.proofs), summary(report)])


def _place(finding: Finding) -> tuple[int, int]:
    first = next(iter(finding.gaps), finding)
    return first.line, first.column


def annotation(message: str, **properties: object) -> str:
    """A workflow command on one line, so that no text in it can start another."""
    in_message = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
    in_property = in_message | str.maketrans({":": "%3A", ",": "%2C"})
    listed = ",".join(f"{key}={str(v).translate(in_property)}" for key, v in properties.items())
    return f"::error {listed}::{message.translate(in_message)}"


def for_github(report: Report, prefix: str, shown: str) -> str:
    """Annotations, and then `shown` with GitHub's commands switched off."""
    annotations = [
        annotation(_described(f), file=prefix + f.file, line=line, col=column, title="DAPS")
        for f in report.findings
        for line, column in [_place(f)]
    ]
    token = secrets.token_hex(16)
    return "\n".join([*annotations, f"::stop-commands::{token}", shown, f"::{token}::"])


def as_sarif(report: Report, prefix: str) -> dict[str, Any]:
    """SARIF 2.1.0, with the new findings. Paths start at the repository's root."""

    def result(finding: Finding) -> dict[str, Any]:
        line, column = _place(finding)
        location = {
            "artifactLocation": {"uri": quote(prefix + finding.file), "uriBaseId": "%SRCROOT%"},
            "region": {"startLine": line, "startColumn": column},
        }
        # In a message, square brackets make links and braces placeholders.
        marks = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})
        return {
            "ruleId": finding.kind,
            "level": "error",
            "message": {"text": _described(finding).translate(marks)},
            "locations": [{"physicalLocation": location}],
            "partialFingerprints": {"daps/v1": " ".join(key_of(finding))},
        }

    rules = [{"id": kind, "shortDescription": {"text": text}} for kind, text in _RULES.items()]
    run = {
        "tool": {"driver": {"name": "DAPS", "version": VERSION, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "results": [result(finding) for finding in report.findings],
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return {"$schema": schema, "version": "2.1.0", "runs": [run]}
