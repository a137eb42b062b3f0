"""Measures the search beside BM25 and its own sentence encoder: search.py PROJECT [QUERIES]."""

import argparse
import json
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import bm25s
import numpy as np
from daps import Client
from daps.evaluate import descriptions
from daps.evaluate.corpus import Corpus, split_of
from daps.evaluate.metrics import ratio_interval
from daps.jit import Array
from daps.rank.model import Model
from daps.words.entries import FIELD_BITS
from daps.words.searcher import Searcher
from daps.words.sentences import SentenceEncoder
from daps.words.terms import terms_of

TOP = 10


class Asked(NamedTuple):
    words: str
    name: str
    style: str


def read_queries(path: Path) -> list[Asked]:
    """MathlibQR's format: a list of declarations, each with its queries in fields `q1a_…`."""
    return [
        Asked(words, entry["full_name"], style.partition("_")[2])
        for entry in json.loads(path.read_bytes())
        for style, words in entry.items()
        if style[0] == "q" and style[1].isdigit() and words
    ]


def overview_queries(client: Client, corpus: Corpus, split: str) -> list[Asked]:
    modules = [module for module in corpus.outlines if split_of(module) == split]
    return [
        Asked(words, corpus.store.name(row), "overview")
        for module in modules
        for words, row, _ in descriptions.from_overviews(corpus, module, client.project.source_of)
    ]


def rivals(corpus: Corpus, searcher: Searcher) -> dict[str, Callable[[str], list[str]]]:
    """They get DAPS's own terms and vectors. BM25 has each name, statement and docstring."""
    view, store, runs = corpus.view_of_all(), corpus.store, searcher.lexicon.runs
    members = np.flatnonzero(searcher.ask(view, "", False).findable)
    index, spelled = bm25s.BM25(), {n: term for term, n in searcher.lexicon.numbers.items()}
    numbered = (
        (runs.entries[runs.start[r] : runs.stop[r]] >> FIELD_BITS).tolist() for r in members
    )
    index.index(
        [[spelled[n] for n in run if n in spelled] for run in numbered], show_progress=False
    )

    def names(rows: Array) -> list[str]:
        return [store.name(row) for row in rows[:TOP].tolist()]

    def by_encoder(words: str) -> list[str]:
        cosines = searcher.ask(view, words, True).found.sentence_cosines
        assert cosines is not None
        return names(np.argsort(-cosines))

    return {
        "daps, no sentence encoder": lambda w: names(
            searcher.meant(searcher.ask(view, w, False)).rows
        ),
        "daps, while the library is encoded": lambda w: names(
            searcher.meant_meanwhile(searcher.ask(view, w, False), TOP).rows
        ),
        "BM25": lambda w: names(members[np.argsort(-index.get_scores(terms_of(w) or [""]))]),
        "sentence encoder alone": by_encoder,
    }


def figures(asked: Sequence[Asked], found: Sequence[list[str]]) -> dict[str, object]:
    """Intervals resample declarations."""
    places = [
        names.index(one.name) if one.name in names else TOP
        for one, names in zip(asked, found, strict=True)
    ]
    scores = {
        "recall@10": [100.0 * (place < TOP) for place in places],
        "ndcg@10": [100 * (place < TOP) / np.log2(place + 2) for place in places],
    }
    targets, by_style = [one.name for one in asked], defaultdict(list)
    for one, hit in zip(asked, scores["recall@10"], strict=True):
        by_style[one.style].append(hit)
    return {
        measure: [
            round(float(np.mean(values)), 1),
            ratio_interval(targets, values, [1] * len(values)),
        ]
        for measure, values in scores.items()
    } | {style: round(float(np.mean(hits)), 1) for style, hits in by_style.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", help="a built Lake project")
    parser.add_argument("queries", nargs="?", type=Path, help="default: its modules' overviews")
    parser.add_argument("--split", default="held-out", help="of the overviews' modules")
    arguments = parser.parse_args()
    with Client(arguments.project) as client:
        corpus = Corpus.of_project(client)
        given = (
            read_queries(arguments.queries)
            if arguments.queries
            else overview_queries(client, corpus, arguments.split)
        )
        built = corpus.number_of_name
        asked = [one for one in given if one.name in built]
        imports, started = client.project.libraries(), time.perf_counter()
        assert not client.search("first", imports=imports).lack
        first, times, found = time.perf_counter() - started, [], []
        for one in asked:
            started = time.perf_counter()
            found.append([hit.name for hit in client.search(one.words, imports=imports).hits])
            times.append(1000 * (time.perf_counter() - started))
    searcher = corpus.searcher(Model.load(), SentenceEncoder())
    report: dict[str, object] = {
        "modules": len(corpus.outlines),
        "declarations": int(searcher.ask(corpus.view_of_all(), "", False).findable.sum()),
        "queries": f"{len(asked)} of {len(given)}, for {len({a.name for a in asked})} declarations",
        "first_search_s": round(first, 1),
        "median_and_p90_ms": np.percentile(times, [50, 90]).round(1).tolist(),
        "daps": figures(asked, found),
    }
    for name, search in rivals(corpus, searcher).items():
        report[name] = figures(asked, [search(one.words) for one in asked])
    print("\n".join(f"{name}: {json.dumps(value)}" for name, value in report.items()))


if __name__ == "__main__":
    main()
