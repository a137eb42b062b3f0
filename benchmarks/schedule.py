"""
Learns the hammer's schedule from its own runs on training modules.

`measure` adds runs to a log, each with a differently shaken schedule. `fit` regresses on all logs
which attempts were part of the proof, and rewrites `lean/Daps/Hammer/Learned.lean`.
"""

import argparse
import json
import math
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from daps import Client
from daps.evaluate.contest import Contest
from daps.evaluate.proving import Batch, project_batches, run_batch
from daps.release import LEAN_SOURCES

FACTORS = ("weight", "goals", "growth", "unknowns", "progress", "retries", "effort")
# A move's term on every goal, what later goals add to that, the term of the goals that it leaves,
# and the factor of its offers' weights.
TERMS = ("own", "later", "promise", "slope")
# How far a move's terms are expected to lie from those of the other moves of its tactic.
SPREADS = {"own": 0.8, "later": 0.5, "promise": 0.4, "slope": 0.25}
BUDGETS = (400, 8000)
# The cost of a move's successes is known only once it has had some.
UNPROVEN_BUDGET = 1000
# The regression hardly sees the rare branch that takes all the time, so this is its least price.
MAX_EFFORT_FACTOR = -0.6
# `Daps.Hammer.maxGain`, on the first goal and below. `tabulate` also repeats `effortOf`.
MAX_GAINS = (1.5, -0.1)


class Attempt(NamedTuple):
    """As `DapsTools.Measure` writes it."""

    move: str
    parent: int | None
    progress: float
    weight: float
    retries: int
    cost: int
    ran: bool
    goals: int
    growth: float
    unknowns: bool

    @property
    def milliseconds(self) -> float:
        """On an idle machine, with the search's own work and the selection for a new goal."""
        return self.cost / 8 + 0.7 + 5 * (self.goals > 0)


class Run(NamedTuple):
    attempts: list[Attempt]
    used: set[int]


def measure(arguments: argparse.Namespace) -> None:
    client = Client(arguments.project)
    contest = Contest(split=arguments.split, goals=arguments.goals, per_module=arguments.per_module)
    log, limit = json.dumps(str(arguments.log.absolute())), arguments.milliseconds

    def run(batch: Batch) -> None:
        names = {t.name: json.dumps(t.name, ensure_ascii=False) for t in batch.theorems}
        tactics = {
            name: [f"daps_measure {log} {quoted} {limit} {round(10 * arguments.spread)}"]
            for name, quoted in names.items()
        }
        run_batch(client, batch, tactics, 30, ["daps_hammer only []"])

    with ThreadPoolExecutor(arguments.jobs) as pool:
        list(pool.map(run, project_batches(client, contest)[arguments.skip :]))


def read_runs(paths: list[Path]) -> list[Run]:
    lines = (json.loads(line) for path in paths for line in path.read_bytes().splitlines())
    return [Run([Attempt(*a) for a in line["log"]], set(line["used"])) for line in lines]


class Model(torch.nn.Module):
    """The logarithm of the chance that an attempt is part of the proof."""

    def __init__(self, moves: list[str]) -> None:
        super().__init__()
        tactics = sorted({move.split()[0] for move in moves})
        self.tactic_of = torch.tensor([tactics.index(move.split()[0]) for move in moves])
        self.common = torch.nn.Parameter(torch.tensor([-3.0, 0.0, -1.0, 1.0]))
        self.of_tactic = torch.nn.Parameter(torch.zeros(len(tactics), len(TERMS)))
        self.of_move = torch.nn.Parameter(torch.zeros(len(moves), len(TERMS)))
        self.factors = torch.nn.Parameter(torch.zeros(len(FACTORS)))
        # Easy goals end early, whichever move comes first. This takes that credit from the move.
        self.lateness = torch.nn.Parameter(torch.zeros(()))
        # A move is less likely to work where others of its tactic have not.
        self.wear = torch.nn.Parameter(torch.zeros(len(tactics)))

    def terms(self) -> torch.Tensor:
        return self.common + self.of_tactic[self.tactic_of] + self.of_move

    def penalty(self) -> torch.Tensor:
        spreads = torch.tensor([SPREADS[term] for term in TERMS])
        deviations = (
            self.of_move / spreads,
            self.of_tactic / spreads / 1.5,
            self.factors / 0.7,
            (self.wear + 0.3) / 0.4,
        )
        return torch.stack([(deviation**2).sum() / 2 for deviation in deviations]).sum()

    def forward(self, table: dict[str, torch.Tensor]) -> torch.Tensor:
        own, later, promise, slope = self.terms().T
        change = promise[table["node_move"]] + table["node_features"] @ self.factors
        gain = torch.minimum(change, table["max_gain"])
        gain = gain + table["node_progress"] * self.factors[FACTORS.index("progress")]
        level = torch.cat([torch.zeros(1), gain])[table["path"]].sum(1)
        move, node = table["move"], table["node"]
        measured = table["features"] @ self.factors + self.lateness * table["elapsed"]
        measured = measured + self.wear[self.tactic_of[move]] * table["wear"]
        measured = measured + slope[move] * table["weight"]
        total: torch.Tensor = own[move] + later[move] * (node > 0) + level[node] + measured
        return total


def tabulate(runs: list[Run], moves: list[str]) -> dict[str, torch.Tensor]:
    """
    A row for each attempt, and a node for each that left goals. Node 0 is every first goal, and a
    node's `path` has the nodes down to itself.
    """
    number = {move: at for at, move in enumerate(moves)}
    paths: list[list[int]] = [[0]]
    table = defaultdict(list)
    for run in runs:
        nodes: dict[int | None, int] = {None: 0}
        elapsed = 0.0
        spent: Counter[int] = Counter()
        tried: defaultdict[tuple[int, str], dict[str, int]] = defaultdict(dict)
        for at, attempt in enumerate(run.attempts):
            node, weight = nodes[attempt.parent], math.log(max(attempt.weight, 1e-6))
            kin = tried[node, attempt.move.split()[0]]
            branch = paths[node][:2][-1]
            effort = math.log1p(spent[branch] / 400) if node else 0
            spent[branch] += attempt.cost + 6
            row: dict[str, object] = {
                "wear": math.log1p(kin.setdefault(attempt.move, len(kin))),
                "move": number[attempt.move],
                "node": node,
                "used": float(at in run.used),
                "elapsed": math.log(50 + elapsed) - 5,
                "weight": weight,
                "features": [0, 0, 0, 0, attempt.progress, attempt.retries, effort],
            }
            elapsed += attempt.milliseconds
            if attempt.goals:
                left = [math.log(attempt.goals), attempt.growth, attempt.unknowns]
                row |= {
                    "node_move": number[attempt.move],
                    "node_features": [weight, *left, 0, 0, 0],
                    "node_progress": float(attempt.progress),
                    "max_gain": MAX_GAINS[node > 0],
                }
                nodes[at] = len(paths)
                paths.append([*paths[node], len(paths)])
            for name, value in row.items():
                table[name].append(value)
    depth = max(map(len, paths))
    padded = [path + [0] * (depth - len(path)) for path in paths]
    return {name: torch.tensor(column) for name, column in (table | {"path": padded}).items()}


def regress(runs: list[Run], moves: list[str]) -> Model:
    torch.set_num_threads(1)
    model, table = Model(moves), tabulate(runs, moves)
    optimiser = torch.optim.LBFGS(model.parameters(), max_iter=120, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        misfit = torch.nn.functional.binary_cross_entropy_with_logits(
            model(table), table["used"], reduction="sum"
        )
        (total := misfit + model.penalty()).backward()
        return total

    optimiser.step(loss)
    return model


def worn(model: Model, priorities: np.ndarray) -> np.ndarray:
    """Each move's priority once the better moves of its tactic have been tried."""
    tactic_of, wear = model.tactic_of.numpy(), model.wear.detach().numpy().clip(max=0)
    better = ((tactic_of == tactic_of[:, None]) & (priorities > priorities[:, None])).sum(1)
    lowered: np.ndarray = priorities + wear[tactic_of] * np.log1p(better)
    return lowered


def fit(arguments: argparse.Namespace) -> None:
    runs = read_runs(arguments.logs)
    by_move = defaultdict(list)
    for run in runs:
        for at, attempt in enumerate(run.attempts):
            by_move[attempt.move].append((attempt, at in run.used))
    moves = sorted(by_move)
    model, entries = regress(runs, moves), []
    own, later, promises, slopes = model.terms().detach().numpy().T
    times = [np.mean([a.milliseconds for a, _ in by_move[m] if not a.retries]) for m in moves]
    on_first, on_later = (worn(model, own + more - np.log(times)) for more in (0, later))
    for move, *terms in zip(moves, on_first, on_later, promises, slopes, strict=True):
        costs = [attempt.cost for attempt, used in by_move[move] if used or attempt.ran]
        budget = np.clip(2 * np.percentile(costs, 95), *BUDGETS) if len(costs) > 4 else 3000
        if sum(used for _, used in by_move[move]) < 20:
            budget = max(budget, UNPROVEN_BUDGET)
        numbers = "".join(f"{term:.1f}, " for term in terms)
        entries.append(f'    ("{move}", ⟨{numbers}{int(round(budget, -2))}⟩)')
    values = dict(zip(FACTORS, model.factors.tolist(), strict=True))
    # A retry has four times the budget.
    values["retries"] -= np.log(4)
    values["effort"] = min(values["effort"], MAX_EFFORT_FACTOR)
    factors = "".join(f"\n    {name} := {value:.2f}" for name, value in values.items())
    table = ",\n".join(entries)
    (LEAN_SOURCES / "Daps" / "Hammer" / "Learned.lean").write_text(
        "module\n\npublic import Daps.Hammer.Schedule\n\n"
        f"/-- Written by `benchmarks/schedule.py`, from {len(runs)} runs of the hammer. -/\n"
        "public def Daps.Hammer.learned : Schedule where\n"
        f"  factors := {{{factors} }}\n  entries := .ofArray #[\n{table}]\n",
        encoding="utf-8",
    )
    print(f"{sum(bool(run.used) for run in runs)} of {len(runs)} runs found a proof.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    measuring, fitting = commands.add_parser("measure"), commands.add_parser("fit")
    measuring.set_defaults(command=measure)
    measuring.add_argument("project", help="a built Lean project")
    measuring.add_argument("log", type=Path, help="the file to add the runs to")
    measuring.add_argument("--split", default="train")
    measuring.add_argument("--goals", type=int, default=1000)
    measuring.add_argument("--per-module", type=int, default=12)
    measuring.add_argument("--skip", type=int, default=0, help="modules of an earlier round")
    measuring.add_argument("--milliseconds", type=int, default=3000, help="on one thread")
    measuring.add_argument("--spread", type=float, default=1.0, help="of the shaking")
    measuring.add_argument("--jobs", type=int, default=1, help="modules at once")
    fitting.set_defaults(command=fit)
    fitting.add_argument("logs", type=Path, nargs="+")
    arguments = parser.parse_args()
    arguments.command(arguments)


if __name__ == "__main__":
    main()
