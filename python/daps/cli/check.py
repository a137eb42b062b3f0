"""`daps check`."""

import json
import sys
from argparse import Namespace
from dataclasses import asdict

from daps.check import formats, git
from daps.check.rules import Rules
from daps.cli.options import client_for, options_as
from daps.errors import DapsError


def _show(text: str) -> None:
    """As bytes, so that a diff keeps its line ends."""
    sys.stdout.buffer.write(text.encode())


def _check(arguments: Namespace) -> int:
    rules = options_as(Rules, arguments)
    with client_for(arguments) as client:
        report = client.check(rules)
    prefix = git.prefix(client.project.folder)
    if arguments.json:
        _show(json.dumps(asdict(report), indent=2, ensure_ascii=False) + "\n")
    elif arguments.github:
        shown = report.diff * rules.diff + formats.for_people(report)
        _show(formats.for_github(report, prefix, shown) + "\n")
    elif rules.diff:
        _show(report.diff)
        print(formats.summary(report), file=sys.stderr)
    else:
        _show(formats.for_people(report) + "\n")
    if arguments.sarif:
        sarif = json.dumps(formats.as_sarif(report, prefix), indent=2, ensure_ascii=False)
        arguments.sarif.write_text(f"{sarif}\n", encoding="utf-8")
    return int(bool(report.findings))


def check(arguments: Namespace) -> int:
    try:
        return _check(arguments)
    except DapsError as error:
        if arguments.json or not arguments.github:
            raise
        print(formats.annotation(str(error), title="DAPS could not check"))
        return 2
