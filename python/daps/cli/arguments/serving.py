"""Options of the commands that run the server and fill its index."""

import argparse
import os

from daps.cli.arguments.common import (
    DEVICES,
    AddArgument,
    add_imports,
    at_least,
    model_name,
)


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def _fixed_port(text: str) -> int:
    if not (port := _port(text)):
        raise argparse.ArgumentTypeError("a tunnel needs a fixed port, from 1 to 65535")
    return port


def add_serve(add: AddArgument) -> None:
    add("--detach", action="store_true", help="start it in the background, unless it runs already")
    add(
        "--idle",
        type=at_least(1),
        default=os.environ.get("DAPS_IDLE") or "1800",
        metavar="SECONDS",
        help="exit when unused for this long (default: DAPS_IDLE, or 1800)",
    )
    add(
        "--model",
        type=model_name,
        default=os.environ.get("DAPS_MODEL") or None,
        help="a trained folder, or hf:OWNER/NAME (default: DAPS_MODEL, or the packaged one)",
    )
    add(
        "--device",
        choices=DEVICES,
        default=os.environ.get("DAPS_DEVICE") or "auto",
        help="for the encoder and the vectors (default: DAPS_DEVICE, or a GPU if there is one)",
    )
    add(
        "--http",
        type=_port,
        metavar="PORT",
        help="also answer LeanHammer's HTTP API on this loopback port, with no login, and never "
        "exit when idle; 0 picks a free port",
    )
    add(
        "--team",
        type=_fixed_port,
        metavar="PORT",
        help="also rank for a team's members, who reach this loopback port through SSH, and never "
        "exit when idle",
    )
    add("--project", "-p", metavar="DIR", help="with --http, a built Lean project (default: here)")
    add_imports(
        add, "with --http, offer these and their imports; repeatable (default: the project)"
    )


def add_team(add: AddArgument) -> None:
    add(
        "action",
        choices=("secret", "join", "leave"),
        help="on the team's server, print its secret; on your machine, read that from standard "
        "input and join, or go back to ranking here",
    )
    add("port", nargs="?", type=_fixed_port, help="to join, this machine's end of the SSH tunnel")


def add_index(add: AddArgument) -> None:
    purpose = "index these and their imports (default: all of the project)"
    add("modules", nargs="*", metavar="MODULE", help=purpose)
