"""`daps team`."""

import json
import sys
from argparse import Namespace
from getpass import getpass
from pathlib import Path

from daps import storage
from daps.discovery import Address, ServerFiles
from daps.errors import DapsError
from daps.server import control
from daps.server.protocol import Fields
from daps.server.team import settings
from daps.server.team.link import Link

_STOP_SECONDS = 60


def _stop_servers(home: Path) -> None:
    """Those of other releases too, which read the same choice when they started."""
    for folder in ServerFiles(home).folder.parent.glob("*/"):
        control.stop(ServerFiles(home, folder.name), _STOP_SECONDS)


def _join(home: Path, port: int) -> tuple[Fields, str]:
    # Other users can read a command line.
    given = getpass("The team's secret: ") if sys.stdin.isatty() else sys.stdin.readline()
    address = Address(port, settings.checked_secret(given, "the input"), 0)
    team = Link(address).request("status", {})
    settings.join(home, address)
    _stop_servers(home)
    return team | {"port": port}, (
        f"Joined. The team's server ranks with the model {team['model']}, on {team['device']}. "
        "Your goals, lemmas and modules' statements are sent to it until `daps team leave`."
    )


def _leave(home: Path) -> tuple[Fields, str]:
    if left := settings.leave(home):
        _stop_servers(home)
    return {"left": left}, "Left. This machine ranks again." if left else "No team was joined."


def team(arguments: Namespace) -> int:
    home = storage.home()
    if (arguments.action == "join") != bool(arguments.port):
        raise DapsError("`daps team join` takes a port, and `secret` and `leave` take none")
    if arguments.action == "secret":
        text = settings.host_secret(home)
        report: Fields = {"secret": text}
    else:
        report, text = _join(home, arguments.port) if arguments.port else _leave(home)
    print(json.dumps(report) if arguments.json else text)
    return 0
