"""What checking a candidate costs beyond its tactics' own time: candidates.py PROJECT."""

import argparse
import json
import textwrap

import numpy as np
from daps import Approach, Client
from daps.evaluate.contest import Contest
from daps.evaluate.proving import project_batches, run_batch
from daps.evaluate.targets import Targets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project")
    parser.add_argument("--goals", type=int, default=100)
    arguments = parser.parse_args()
    rows = []
    with Client(arguments.project) as client:
        targets = Targets(client)
        for batch in project_batches(client, Contest(goals=arguments.goals, per_module=8)):
            tactics, trips = {}, {}
            for target in targets.theorems([theorem[:2] for theorem in batch.theorems]):
                # The real proof is the candidate. With no calls allowed, no model is loaded.
                replay = Approach("hindsight", calls=0, draft=target.known)
                checks = (
                    target.goal and client.attempt(target.goal, replay, (), "hf:none", True).checks
                )
                if checks and checks[-1].order == "check" and checks[-1].holds:
                    trips[target.name] = 1000 * checks[-1].seconds
                    # The second run is as warm as the check, which follows the single steps.
                    tactics[target.name] = [textwrap.indent(target.known, "  ").lstrip()] * 2
            for name, outcomes in run_batch(client, batch, tactics, 60, []).items():
                if outcomes and outcomes[1].get("proved"):
                    rows.append((outcomes[1]["milliseconds"], trips[name]))
    own, whole = np.transpose(rows)
    figures = {
        name: dict(
            zip(("median", "p90", "max"), np.percentile(times, [50, 90, 100]).round(1), strict=True)
        )
        for name, times in (("own_ms", own), ("check_ms", whole), ("beyond_ms", whole - own))
    }
    print(json.dumps({"candidates": len(rows), **figures}, indent=2))


if __name__ == "__main__":
    main()
