"""`daps prove`, and the figures of a run as `daps eval` shows them too."""

import json
import sys
import textwrap
from argparse import Namespace
from dataclasses import asdict
from typing import Any

from daps.blueprint.nodes import printable
from daps.cli.options import client_for, options_as
from daps.client import Client
from daps.errors import DapsError
from daps.prove.approach import Approach
from daps.prove.records import Attempt


def _harmless(text: str) -> str:
    """A model's words must not steer the terminal."""
    return "\n".join(map(printable, text.split("\n")))


def _described(attempt: Attempt) -> str:
    name = " ".join(attempt.theorem.split()) + f", sample {attempt.sample + 1}" * (
        attempt.sample > 0
    )
    if attempt.proof:
        verdict = "proved" if attempt.is_proved else "reduced to an earlier `sorry`"
        lines = [f"{name}: {verdict} by `{attempt.found_by}` in {attempt.seconds:.1f} s"]
        lines += [textwrap.indent(attempt.proof, "  "), *(f"  Note: {n}" for n in attempt.notes)]
    else:
        lines = [f"{name}: {attempt.error}".replace("\n", "\n  ")]
    if attempt.sketch:
        lines += [
            "  Unfinished sketch, which is no proof:",
            textwrap.indent(attempt.sketch, "    "),
        ]
    return _harmless("\n".join(lines))


def rates(summary: dict[str, Any]) -> str:
    return ", ".join(f"pass@{k} {rate}%" for k, rate in summary["pass@k"].items())


def _closing(report: dict[str, Any]) -> str:
    lines = [
        f"Proved {report['proved']} of {report['goals']}"
        + f" ({rates(report)})" * bool(report["goals"])
        + (f" with {report['model']}: " if report["model"] else " with no model: ")
        + "{calls} calls, {tokens:,} tokens, {seconds} s.".format(**report)
    ]
    if left_out := report["left_out"]:
        lines.append(f"Left out, as Lean finds errors in them: {', '.join(left_out)}.")
    if report["void"]:
        lines.append(f"The model failed in {report['void']} attempts. Run it again to redo those.")
    resumed = f" It had {report['resumed']} of these attempts; more --samples make new ones."
    return "\n".join([*lines, f"Record: {report['record']}.{resumed * bool(report['resumed'])}"])


def formalised_goal(
    client: Client, goals: list[Any], arguments: Namespace
) -> tuple[list[Any], dict[str, Any]]:
    """With `--informal`, the model's statement in place of the words, and its mark for the JSON."""
    if not arguments.informal:
        return goals, {}
    if len(goals) > 1 or not isinstance(goals[0], str):
        raise DapsError("--informal takes one problem, in words")
    formalised = client.formalise(goals[0], imports=arguments.imports)
    print(_harmless(f"{formalised.statement}\n{formalised.caveat}"), file=sys.stderr)
    return [formalised.statement], {"formalised": asdict(formalised)}


def prove(arguments: Namespace) -> int:
    approach, output = options_as(Approach, arguments), sys.stdout

    def show(attempt: Attempt) -> None:
        if not arguments.json:
            # On a terminal, the progress bar makes room for what goes its way.
            is_shared = output.isatty() and sys.__stderr__ and sys.__stderr__.isatty()
            print(_described(attempt), file=sys.stderr if is_shared else output, flush=True)

    with client_for(arguments) as client:
        goals, marks = formalised_goal(client, arguments.goals, arguments)
        options = {n: getattr(arguments, n) for n in ("imports", "samples", "record", "split")}
        report = client.prove_all(goals, approach, **options, on_attempt=show) | marks
    print(json.dumps(report, indent=2, ensure_ascii=False) if arguments.json else _closing(report))
    if report["proved"] == report["goals"] + len(report["left_out"]):
        return 0
    return 2 if report["void"] else 1
