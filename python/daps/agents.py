"""`daps mcp`: `daps.Client` as tools of the Model Context Protocol."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial, wraps
from typing import Annotated, Any

import anyio
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from daps.asking.answers import Declaration, Formalised, Found, Premise, Verdict
from daps.asking.goals import Position
from daps.client import Client
from daps.errors import DapsError
from daps.prove.approach import STRATEGIES, Approach
from daps.release import VERSION

_GRACE_SECONDS = 1
_INSTRUCTIONS = """Lemma selection, search and proving for one built Lean 4 project.
Name a goal either as `goal` text or as `file` and `line`. A position sees the lemmas above it in
that file, built or not; text sees the project's built libraries."""

Text = Annotated[
    str | None,
    Field(
        description="A proposition, a `theorem` or `example` statement, or a goal as Lean prints "
        "it, with `⊢` starting a line. `open Foo in …` works in a proposition"
    ),
]
File = Annotated[str | None, Field(description="A .lean file, absolute or from the project's root")]
Line = Annotated[int | None, Field(description="From 1")]
Column = Annotated[
    int | None,
    Field(description="From 1, in characters. Default: the line's first `sorry` or tactic"),
]
Imports = Annotated[
    list[str] | None, Field(description="What text may see. Default: the project's libraries")
]


@dataclass
class Proving:
    """`proof` is checked. A `sketch` still has gaps, and is no proof."""

    goal: str
    proof: str | None
    notes: list[str]
    sketch: str | None
    error: str | None
    model: str | None


@dataclass
class Premises:
    premises: list[Premise]


def _goal(
    goal: str | None, file: str | None, line: int | None, column: int | None
) -> str | Position:
    if goal is not None and file is None:
        return goal
    if goal is None and file is not None and line is not None:
        return Position(file, line, column)
    raise DapsError("give either `goal`, or `file` and `line`")


def _interrupt(client: Client, job: Future[Any]) -> None:
    """A call that is nearly done keeps its Lean process, which is slow to start again."""
    while wait([job], _GRACE_SECONDS).not_done:
        client.close()


def server(client: Client) -> MCPServer:
    tools = MCPServer("daps", instructions=_INSTRUCTIONS, version=VERSION, log_level="WARNING")
    turn, thread = anyio.Lock(), ThreadPoolExecutor(1)

    def tool(function: Callable[..., object], is_open: bool = False) -> None:
        """The SDK would run it in a thread that goes on after the agent cancels or leaves."""

        @wraps(function)
        async def call(**arguments: object) -> object:
            async with turn:
                job = thread.submit(function, **arguments)
                try:
                    return await asyncio.wrap_future(job)
                except (DapsError, OSError) as error:
                    # The SDK passes on the message of its own exception only.
                    raise ToolError(str(error)) from error
                finally:
                    with anyio.CancelScope(shield=True):
                        await asyncio.to_thread(_interrupt, client, job)

        hints = ToolAnnotations(read_only_hint=True, open_world_hint=is_open)
        tools.add_tool(call, annotations=hints)

    @tool
    def premises(
        goal: Text = None,
        file: File = None,
        line: Line = None,
        column: Column = None,
        imports: Imports = None,
        count: int = 16,
        hint: Annotated[str, Field(description="Words for the lemma or the idea")] = "",
    ) -> Premises:
        """The lemmas that a proof of the goal most likely needs, best first, with statements."""
        asked = _goal(goal, file, line, column)
        return Premises(client.select(asked, imports=imports or (), count=count, hint=hint))

    @tool
    def search(
        words: Annotated[str, Field(description="English, LaTeX, notation, or part of a name")],
        imports: Imports = None,
        count: int = 10,
        premises: Annotated[
            bool, Field(description="Find what a proof of this statement or problem will need")
        ] = False,
    ) -> Found:
        """Theorems and definitions of the project and its libraries, from a description."""
        return client.search(
            words, imports=imports or (), count=count, premises=premises, wait=False
        )

    @tool
    def premise_block(
        goal: Text = None,
        file: File = None,
        line: Line = None,
        column: Column = None,
        imports: Imports = None,
        tokens: int = 1000,
    ) -> str:
        """The best premises as `name : statement` lines for a prompt, within a token budget."""
        return client.prompt(_goal(goal, file, line, column), tokens, imports=imports or ())

    @tool
    def hammer(
        goal: Text = None,
        file: File = None,
        line: Line = None,
        column: Column = None,
        imports: Imports = None,
        seconds: float = 5,
    ) -> Verdict:
        """Searches for tactics that close the goal. Lean's kernel has checked any `proof`."""
        asked = _goal(goal, file, line, column)
        return client.hammer(asked, imports=imports or (), seconds=seconds)

    # These may call the model that the user has set.
    open_tool = partial(tool, is_open=True)

    @open_tool
    def prove(
        goal: Text = None,
        file: File = None,
        line: Line = None,
        column: Column = None,
        imports: Imports = None,
        seconds: float = Approach.seconds,
        strategy: Annotated[str, Field(json_schema_extra={"enum": [*STRATEGIES]})] = "auto",
        calls: int = Approach.calls,
        draft: Annotated[str, Field(description="An informal proof to follow")] = "",
    ) -> Proving:
        """A longer search than `hammer`, which also asks the user's model if one is set."""
        asked = _goal(goal, file, line, column)
        approach = Approach(strategy, seconds, calls, draft=draft)
        attempt = client.prove(asked, approach, imports=imports or ())
        return Proving(**{name: getattr(attempt, name) for name in Proving.__dataclass_fields__})

    @open_tool
    def formalise(problem: str, imports: Imports = None) -> Formalised:
        """Has the user's model state an informal problem as a `goal`. It may not be faithful."""
        return client.formalise(problem, imports=imports or ())

    @tool
    def check_proof(
        proof: Annotated[str, Field(description="Tactics, as they would follow `by`")],
        goal: Text = None,
        file: File = None,
        line: Line = None,
        column: Column = None,
        imports: Imports = None,
        seconds: float = 30,
    ) -> Verdict:
        """
        Runs tactics on the goal. `error` is null only if they prove it and have no `sorry`. `notes`
        names any lemma of theirs that is itself unfinished.
        """
        asked = _goal(goal, file, line, column)
        return client.check_proof(asked, proof, imports=imports or (), seconds=seconds)

    @tool
    def declaration(name: str, imports: Imports = None, users: int = 50) -> Declaration:
        """A declaration by its full name: statement, docstring, place, what it uses, its users."""
        return client.declaration(name, imports=imports or (), users=users)

    return tools
