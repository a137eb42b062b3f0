"""Makes the records that `daps.Client` takes of the command line's options."""

from argparse import Namespace
from dataclasses import fields
from typing import Any

from daps.prove.approach import Approach


def options_as[Record](kind: type[Record], arguments: Namespace) -> Record:
    """An option that was not given keeps the record's default. `--strategy` brings an approach."""
    names = [part.name for part in fields(kind)]  # type: ignore[arg-type]
    given: dict[str, Any] = {name: getattr(arguments, name, None) for name in names}
    if "approach" in names and arguments.strategy:
        given["approach"] = options_as(Approach, arguments)
    return kind(**{name: value for name, value in given.items() if value is not None})
