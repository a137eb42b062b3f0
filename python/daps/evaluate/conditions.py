"""`daps eval --prove --strategy`: pass@k with premises and the file each on and off."""

from dataclasses import replace
from itertools import product
from typing import Any

from daps.client import Client
from daps.cluster.pool import Pool
from daps.errors import DapsError
from daps.evaluate.contest import Contest
from daps.evaluate.datasets import ProjectDataset
from daps.evaluate.newest import newest_theorems
from daps.evaluate.proving import chosen_problems, project_theorems
from daps.evaluate.runs import Run, carry_out
from daps.evaluate.targets import Targets
from daps.prove.approach import Approach
from daps.prove.choice import chosen_model, user_variables


def evaluate_approach(
    client: Client, contest: Contest, approach: Approach, pool: Pool
) -> dict[str, Any]:
    # With no model there is no prompt to leave them out of.
    switches = (True, False) if chosen_model(user_variables(), approach.strategy) else (True,)
    runs = [
        Run(client, replace(approach, premises=p, context=c), contest.samples, contest.record)
        for p, c in product(switches, switches)
    ]
    if contest.problems:
        problems = chosen_problems(contest.problems, contest)
        total, targets = len(problems), Targets(client, pool=pool).problems(problems)
    else:
        dataset = ProjectDataset(client, contest.modules)
        if contest.newest:
            theorems = newest_theorems(client, dataset, contest.newest)
        else:
            theorems = [theorem[:2] for theorem in project_theorems(dataset, contest)]
        total, targets = len(theorems), Targets(client, pool=pool).theorems(theorems)
    if not total:
        raise DapsError(f"the {contest.split} split has nothing to prove. Try --split all")
    carry_out(runs, targets, pool, client.on_progress, total)
    return {"conditions": [run.summary() for run in runs]}
