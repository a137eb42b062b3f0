"""Recall on competition problems, from their formal and their informal statements."""

import argparse
import json
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from daps import Client
from daps.evaluate.corpus import Corpus, shuffled
from daps.evaluate.metrics import ratio_interval
from daps.evaluate.written import written_names
from daps.jit import Array
from daps.library.indexer import Indexer, Progress
from daps.library.view import PREMISE, Header, Imported
from daps.rank.analogy import tree_of
from daps.rank.model import Model
from daps.rank.ranker import Ranker
from daps.rank.search import citations
from daps.words.sentences import SentenceEncoder
from timing.bench import Bench

MODULE, COUNT = "Problems", 32
HEADER = "import Everything\nopen Real Nat Topology\nset_option maxHeartbeats 30000\n"


def by_name(path: Path, key: str) -> dict[str, Any]:
    """Of several lines for a problem, the first."""
    lines = path.read_text(encoding="utf-8").strip().split("\n")
    return {entry[key]: entry for entry in map(json.loads, reversed(lines))}


def compiled(client: Client, folder: Path, theorems: list[str]) -> Corpus:
    """A proof that Lean refuses gets a `sorry`, or no theorem at all."""
    bench = Bench(client, folder)
    bench.build(MODULE, HEADER + "".join(f"#guard_msgs (drop all) in\n{t}\n" for t in theorems))
    indexer = Indexer(client.home)
    indexer.refresh((str(folder), *client.project.search_path), [MODULE], progress := Progress())
    return Corpus(indexer.shards, progress.outlines)


class Selectors:
    """Each problem sees the library, and no other problem."""

    def __init__(self, corpus: Corpus) -> None:
        model, store, self.view = Model.load(), corpus.store, corpus.view
        header = Header(MODULE, False, corpus.outlines[MODULE].imports)
        self.view.show(imported := Imported(store, header, corpus.outlines), np.zeros(0, np.int64))
        self.ranker, self.dense = Ranker(model), corpus.dense_index(model)
        self.searcher = searcher = corpus.searcher(model, SentenceEncoder())
        premises = np.flatnonzero(self.view.seen.state == PREMISE)
        self.most_used = premises[np.argsort(-searcher.sight(imported).users(premises))]

    def rankings(self, tree: Array, words: str) -> Iterator[tuple[str, Array]]:
        ranking = self.ranker.rank(self.view, tree, self.dense)
        yield "formal statement", ranking.candidates[ranking.order]
        asking = self.searcher.ask(self.view, words, True)
        yield "informal statement, +premises", self.searcher.needed(asking).rows
        yield "informal statement, plain search", self.searcher.meant(asking).rows
        yield "the most used lemmas", self.most_used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", help="a built Mathlib")
    parser.add_argument("informal", type=Path, help="JSON lines: problem_name, informal_statement")
    parser.add_argument("proofs", type=Path, help="JSON lines: name, and theorem with its proof")
    parser.add_argument("--problems", type=int, default=150)
    arguments = parser.parse_args()
    informal, proofs = (
        by_name(arguments.informal, "problem_name"),
        by_name(arguments.proofs, "name"),
    )
    names = sorted(proofs.keys() & informal.keys(), key=shuffled)[: arguments.problems]
    with Client(arguments.project) as client, tempfile.TemporaryDirectory() as scratch:
        corpus = compiled(client, Path(scratch), [proofs[name]["theorem"] for name in names])
        written = written_names(f"{scratch}/{MODULE}.olean")
    store, selectors = corpus.store, Selectors(corpus)
    rows, recalls, accepted = store.rows, defaultdict(list), 0
    for row in store.shard_rows[corpus.outlines[MODULE].key]:
        used = rows.uses[rows.uses_start[row] : rows.uses_start[row + 1]]
        if (name := store.name(row)) not in informal or corpus.number_of_name["sorryAx"] in used:
            continue
        accepted += 1
        in_term = citations(rows, corpus.view.seen, np.array([row])).premises.tolist()
        labels = {
            "term": in_term,
            "written": [r for r in in_term if store.name(r) in written[name]],
        }
        tree = tree_of(rows.statement, rows.statement_start, row)
        for selector, ranked in selectors.rankings(tree, informal[name]["informal_statement"]):
            for kind, wanted in labels.items():
                if wanted:
                    recalls[kind, selector].append(100 * np.isin(wanted, ranked[:COUNT]).mean())
    print(f"Lean accepts {accepted} of {len(names)} proofs; {len(corpus.outlines)} modules.")
    for (kind, selector), values in sorted(recalls.items()):
        interval = ratio_interval([*map(str, range(len(values)))], values, [1] * len(values))
        print(f"{kind}, {len(values)} problems, {selector}: {np.mean(values):.1f} {interval}")


if __name__ == "__main__":
    main()
