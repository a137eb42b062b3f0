"""Times each feature through each interface, on all of a built Lake project: speed.py PROJECT."""

import argparse
import json
import tempfile
from pathlib import Path

from daps import Client
from timing import audit, editor, programs, startup, tactics
from timing.bench import Bench

_PARTS = {
    part.__name__: part
    for part in (
        startup.first_index,
        startup.server_start,
        startup.rebuilt_module,
        startup.importing,
        tactics.selector,
        tactics.many_hypotheses,
        tactics.long_files,
        tactics.crowd,
        tactics.tactics,
        editor.editor,
        programs.python,
        programs.shell,
        programs.agents,
        programs.http,
        audit.audit,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", help="a built Lake project")
    parser.add_argument("--parts", nargs="+", choices=_PARTS, default=list(_PARTS))
    parser.add_argument("--goals", type=int, default=300, help="slower parts take a share of them")
    parser.add_argument("--home", help="keep the index here (default: start from an empty cache)")
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as home,
        tempfile.TemporaryDirectory() as folder,
        Client(arguments.project, home=arguments.home or home) as client,
    ):
        bench = Bench(client, Path(folder), arguments.goals)
        try:
            for name in arguments.parts:
                print(json.dumps({name: _PARTS[name](bench)}), flush=True)
        finally:
            client.stop()


if __name__ == "__main__":
    main()
