"""Makes a `daps.Client`, and the records that it takes, of the command line's options."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import fields
from typing import Any

from daps.cli.progress import progress_bar
from daps.client import Client
from daps.prove.approach import Approach


@contextmanager
def client_for(arguments: Namespace) -> Iterator[Client]:
    """One that shows its progress. Ray prints its news, which must not get into a report."""
    given = {
        name: value for name, value in vars(arguments).items() if name in ("project", "cluster")
    }
    with (
        progress_bar() as on_progress,
        redirect_stdout(sys.stderr),
        Client(**given, on_progress=on_progress) as client,
    ):
        yield client


def options_as[Record](kind: type[Record], arguments: Namespace) -> Record:
    """An option that was not given keeps the record's default. `--strategy` brings an approach."""
    names = [part.name for part in fields(kind)]  # type: ignore[arg-type]
    given: dict[str, Any] = {name: getattr(arguments, name, None) for name in names}
    if "approach" in names and arguments.strategy:
        given["approach"] = options_as(Approach, arguments)
    return kind(**{name: value for name, value in given.items() if value is not None})
