"""The command line. It imports little, since Lean runs it to start the server."""

import io
import sys

from daps.cli.arguments import parser
from daps.errors import DapsError


def main() -> None:
    # On Windows a pipe gets the system's code page, which lacks Lean's signs.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    arguments = parser().parse_args()
    try:
        if arguments.command == "serve":
            from daps.cli.serve import serve

            sys.exit(serve(arguments))
        if arguments.command == "team":
            from daps.cli.team import team

            sys.exit(team(arguments))
        if arguments.command == "check":
            from daps.cli.check import check

            sys.exit(check(arguments))
        if arguments.command == "prove":
            from daps.cli.prove import prove

            sys.exit(prove(arguments))
        if arguments.command == "blueprint":
            from daps.cli.blueprint import blueprint

            sys.exit(blueprint(arguments))
        if arguments.command == "mcp":
            from daps.agents import server
            from daps.client import Client

            with Client(arguments.project) as client:
                server(client).run()
            return
        from daps.cli.commands import run

        sys.exit(run(arguments))
    except (DapsError, OSError) as error:
        print(f"daps: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
