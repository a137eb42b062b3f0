"""The command line. It imports little, since Lean runs it to start the server."""

import io
import sys
from pkgutil import resolve_name

from daps.cli.arguments import parser
from daps.errors import DapsError

# Commands with modules of their own. Only the one that is asked for is imported.
_RUNNERS = {
    name: f"daps.cli.{name}:{name}"
    for name in ("blueprint", "check", "mcp", "prove", "serve", "team")
}


def main() -> None:
    # On Windows a pipe gets the system's code page, which lacks Lean's signs.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    arguments = parser().parse_args()
    try:
        run = resolve_name(_RUNNERS.get(arguments.command, "daps.cli.commands:run"))
        sys.exit(run(arguments))
    except (DapsError, OSError) as error:
        print(f"daps: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
