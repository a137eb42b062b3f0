"""Queries from inside Lean, on usual and on large inputs."""

import time
from itertools import batched
from subprocess import Popen

from timing.bench import Bench, Figures, asking, copies, quoted, spread_of

_HYPOTHESES = 100
_CROWD = 32


def selector(bench: Bench) -> Figures:
    """DAPS and core's default take turns on the same goals. Each one's first query is not warm."""
    goals = bench.theorems(bench.goals + 1)
    both = bench.batch(asking(goal) + asking(goal, probe="time_core") for goal in goals)
    typed = bench.typing("", [asking(goal) for goal in bench.theorems(bench.goals // 3 + 1)])
    return {
        "batch": spread_of(both[2::2]),
        "core_default": spread_of(both[3::2]),
        "editor": spread_of(typed[1:]),
        "first_query_ms": round(both[0]["milliseconds"]),
        "core_default_first_query_ms": round(both[1]["milliseconds"]),
    }


def tactics(bench: Bench) -> Figures:
    """Whole tactics, with their messages printed. The hammer may use the goal's own theorem."""
    figures: Figures = {}
    for tactic in ("daps_select", 'daps_select "commutative"', "try daps_hammer", "try daps_prove"):
        probe = f"time_tactic ({tactic})"
        goals = bench.theorems(bench.goals // 10 + 1)
        answers = bench.batch(asking(goal, probe=probe) for goal in goals)[1:]
        closed = sum(answer["is_closed"] for answer in answers)
        figures[tactic] = spread_of(answers) | {"goals": len(answers), "closed": closed}
    return figures


def many_hypotheses(bench: Bench) -> Figures:
    """Each hypothesis is a whole theorem's statement."""
    goals = batched(bench.theorems(31 * (_HYPOTHESES + 1)), _HYPOTHESES + 1, strict=True)
    return spread_of(bench.batch(asking(*names) for names in goals)[1:])


def long_files(bench: Bench) -> Figures:
    """The server has seen none of the file's lemmas, which are copies of theorems with proofs."""
    figures: Figures = {}
    for size in (500, 5000):
        above, goals = copies(bench.theorems(size)), bench.theorems(61)
        edits = [asking(goal) for goal in goals[:31]]
        growth = [copies([goal]) + asking(goal) for goal in goals[31:]]
        answers = bench.typing(above, edits + growth)
        figures[f"{size}_lemmas"] = {
            "first_query_ms": round(answers[0]["milliseconds"]),
            "after_an_edit": spread_of(answers[1:31]),
            "after_a_new_lemma": spread_of(answers[31:]),
        }
    return figures


def crowd(bench: Bench) -> Figures:
    """Each process has lemmas of its own. An answer is right if it is the one given alone."""
    each, processes = bench.goals // 5, list[Popen[str]]()

    def wait_for(signal: str) -> None:
        while len(list(bench.folder.glob(f"{signal}-*"))) < len(processes):
            assert all(process.poll() is None for process in processes), "a process failed"
            time.sleep(0.1)

    for number in range(_CROWD):
        join = f"#join_crowd {number} {quoted(bench.theorems(each))}\n"
        text = bench.header + copies(bench.theorems(20)) + join
        processes.append(bench.start(f"Crowd{number}", text, "-DmaxHeartbeats=0"))
        wait_for("ready")
    (bench.folder / "start").touch()
    wait_for("done")
    (bench.folder / "turn-0").touch()
    reports = [bench.finish(process)[0] for process in processes]
    elapsed = max(one["ended"] for one in reports) - min(one["started"] for one in reports)
    return {
        "queries": _CROWD * each,
        "right": sum(one["right"] for one in reports),
        "queries_a_second": round(1000 * _CROWD * each / elapsed),
    }
