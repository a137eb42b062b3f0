"""Shows how far a command is."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from daps.progress import OnProgress


@contextmanager
def progress_bar() -> Iterator[OnProgress]:
    """A bar on a terminal; elsewhere, a line for each stage."""
    console = Console(stderr=True)
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", visible=False)

        def show(stage: str, done: int, total: int) -> None:
            if not console.is_terminal and stage != bar.tasks[0].description:
                print(f"daps: {stage}", file=sys.stderr)
            bar.update(task, description=stage, completed=done, total=total or None, visible=True)

        yield show
