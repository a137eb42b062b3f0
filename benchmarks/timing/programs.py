"""The interfaces for programs: `daps.Client`, the shell, MCP and HTTP. No goal is asked twice."""

import asyncio
import json
import os
import shutil
import subprocess
import sysconfig
import time
import urllib.request
from functools import partial

import mcp

from timing.bench import Bench, Figures, spread, timed

_DAPS = str(shutil.which("daps", path=sysconfig.get_path("scripts")))


def _words(bench: Bench, count: int) -> list[str]:
    return [name.replace("_", " ").replace(".", " ") for name in bench.theorems(count)]


def _environment(bench: Bench) -> dict[str, str]:
    return os.environ | {"DAPS_HOME": str(bench.client.home)}


def _daps(bench: Bench, *arguments: str) -> bytes:
    folder = bench.client.project.folder
    return subprocess.check_output(
        [_DAPS, *arguments], cwd=folder, env=_environment(bench), stderr=subprocess.DEVNULL
    )


def python(bench: Bench) -> Figures:
    client, few = bench.client, bench.goals // 10
    single, bare, printed, hammered = map(bench.statements, (few, bench.goals, 3 * few, few))
    client.close()
    figures: Figures = {"first_answer_ms": round(timed(client.select, "True"))}
    for name, goals, prints in (("bare", bare, False), ("printed", printed, True)):
        took = timed(partial(client.select_many, goals, printed=prints))
        figures[f"select_many_{name}_a_second"] = round(1000 * len(goals) / took)
    client.search("a first search reads the library")
    return figures | {
        "select": spread(timed(client.select, goal) for goal in single),
        "search": spread(timed(client.search, words) for words in _words(bench, few)),
        "declaration": spread(timed(client.declaration, name) for name in bench.theorems(few)),
        "check_proof": spread(timed(client.check_proof, goal, "intros") for goal in single),
        "hammer": spread(timed(client.hammer, goal) for goal in hammered),
    }


def shell(bench: Bench) -> Figures:
    runs = {
        "--help": [["--help"]] * 15,
        "status": [["status"]] * 5,
        "index": [["index"]] * 3,
        "select": [["select", goal] for goal in bench.statements(3)],
        "search": [["search", words] for words in _words(bench, 3)],
    }
    return {name: spread(timed(_daps, bench, *run) for run in some) for name, some in runs.items()}


def agents(bench: Bench) -> Figures:
    count = bench.goals // 10 + 1
    calls = {
        "premises": [{"goal": goal} for goal in bench.statements(count)],
        "hammer": [{"goal": goal} for goal in bench.statements(count)],
        "search": [{"words": words} for words in _words(bench, count)],
        "declaration": [{"name": name} for name in bench.theorems(count)],
    }
    arguments = ["mcp", "--project", str(bench.client.project.folder)]
    server = mcp.StdioServerParameters(command=_DAPS, args=arguments, env=_environment(bench))

    async def converse() -> Figures:
        times: dict[str, list[float]] = {tool: [] for tool in calls}
        async with mcp.Client(server) as agent:
            for tool, inputs in calls.items():
                for given in inputs:
                    started = time.perf_counter()
                    result = await agent.call_tool(tool, given)
                    times[tool].append(1000 * (time.perf_counter() - started))
                    assert not result.is_error, result
        return {tool: spread(taken[1:]) for tool, taken in times.items()}

    return asyncio.run(converse())


def http(bench: Bench) -> Figures:
    goals = bench.statements(bench.goals // 3 + 1)
    url = json.loads(_daps(bench, "serve", "--http", "0", "--json"))["url"]
    local = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def retrieve(goal: str) -> None:
        body = json.dumps({"state": f"⊢ {goal}", "k": 32}).encode()
        request = urllib.request.Request(
            f"{url}/retrieve", body, {"Content-Type": "application/json"}
        )
        with local.open(request) as reply:
            assert len(json.load(reply)) == 32

    first, *warm = (timed(retrieve, goal) for goal in goals)
    return {"first_answer_ms": round(first), "retrieve": spread(warm)}
