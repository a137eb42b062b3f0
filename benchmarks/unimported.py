"""How often "Not imported" finds a lemma, and how often it shows unasked: unimported.py PROJECT."""

import argparse
import json

import numpy as np
from daps import Client
from daps.evaluate.corpus import SPLITS, Corpus, shuffled, split_of
from daps.jit import Array
from daps.library.unimported import STRONG_MATCH, with_all_imported
from daps.library.view import HIDDEN, Header, Imported
from daps.rank.analogy import tree_of
from daps.rank.model import Model
from daps.rank.ranker import Ranker

SHOWN = 3
THRESHOLDS = sorted({0.1, 0.25, 0.4, 0.55, STRONG_MATCH})


def measure(client: Client, split: str, modules: int, per_module: int) -> dict[str, object]:
    corpus, model = Corpus.of_project(client), Model.load()
    store, ranker, dense = corpus.store, Ranker(model), corpus.dense_index(model)

    def apart(header: Header, row: int, earlier: Array) -> dict[int, float]:
        """The best lemmas that are not imported, for this row's statement."""
        own = Imported(store, header, corpus.outlines)
        corpus.view.show(Imported(store, *with_all_imported(header, corpus.outlines)), earlier)
        tree = tree_of(store.rows.statement, store.rows.statement_start, row)
        ranking = ranker.rank(corpus.view, tree, dense)
        rows = ranking.candidates[ranking.order]
        outside = (own.state[rows] == HIDDEN) & ~np.isin(rows, earlier)
        return dict(zip(rows[outside][:SHOWN], ranking.probabilities[outside], strict=False))

    found, unasked = [], []
    chosen = [
        m for m in client.project.modules() if split_of(m) == split and len(corpus.written(m))
    ]
    for module in sorted(chosen, key=shuffled)[:modules]:
        outline = corpus.outlines[module]
        span = store.shard_rows[outline.key]
        for row in sorted(corpus.written(module), key=lambda r: shuffled(store.name(r)))[
            :per_module
        ]:
            # Another file with the same imports states the theorem again.
            elsewhere = Header("Scratch", outline.is_module, outline.imports)
            found.append(apart(elsewhere, row, np.zeros(0, np.int64)).get(row, 0))
            # In its own place, it lacks nothing.
            shown = apart(elsewhere._replace(module=module), row, store.above(span, row))
            unasked.append(max(shown.values(), default=0))
    rates = {
        f"from {threshold}": {
            name: round(100 * float(np.mean(np.array(scores) >= threshold)), 1)
            for name, scores in (("found", found), ("unasked", unasked))
        }
        for threshold in THRESHOLDS
    }
    return {"goals": len(found), "threshold": STRONG_MATCH, **rates}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", help="a built Lake project")
    parser.add_argument("--split", choices=SPLITS, default="held-out")
    parser.add_argument("--modules", type=int, default=100)
    parser.add_argument("--per-module", type=int, default=3)
    given = parser.parse_args()
    figures = measure(Client(given.project), given.split, given.modules, given.per_module)
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
