"""Stage 3: the networks that read words, trained on a library and then adapted to blueprints."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch

from daps.blueprint.nodes import Blueprint
from daps.evaluate import descriptions
from daps.evaluate.blueprint_splits import restricted
from daps.evaluate.corpus import Corpus, shuffled, split_of
from daps.evaluate.descriptions import SourceOf
from daps.jit import Array
from daps.library import lemmas
from daps.model import pairing, stages
from daps.model.examples import Example, Examples, open_examples, write_examples
from daps.model.fitting import Schedule
from daps.model.nodes import nodes_job
from daps.model.parts import Parts
from daps.model.queries import Paraphraser, Queries
from daps.model.wording import CandidateRanker, WordEncoder
from daps.rank.model import Model
from daps.words import columns
from daps.words.searcher import NEED_COLUMNS
from daps.words.sentences import SentenceEncoder

# The share of queries that are asked without the sentence encoder.
_WITHOUT_SENTENCES = 0.2
_GROUP = 200
_SCHEDULE = Schedule(8, 6e-3, 0.05, 2, 16)
_SPLITS = ("train", "validation")
WORD_FILES = ("words.onnx", "search.onnx", "needs.onnx", "nodes.onnx")


def _example(described: Array, members: Array, labels: Array) -> Example:
    used = np.pad(np.isin(members, labels), (0, columns.CANDIDATES - len(members)))
    return {"columns": columns.padded(described), "used": used, "label_counts": len(labels)}


class InformalTraining:
    def __init__(
        self, corpus: Corpus, source_of: SourceOf, blueprints: Sequence[Blueprint], parts: Parts
    ) -> None:
        self._sentences = SentenceEncoder()
        paraphraser = Paraphraser(corpus, self._sentences)
        self._corpus, self._parts = corpus, parts
        self._all_blueprints = blueprints
        self._model = Model("", None, {}, parts.files)
        self._modules = {
            s: [m for m in sorted(corpus.outlines) if split_of(m) == s] for s in _SPLITS
        }
        self._blueprints = {split: restricted(blueprints, [split]) for split in _SPLITS}
        # The rankers must see the encoder on descriptions that it has not learned.
        own = self._modules["train"]
        self._encoder_modules = [module for module in own if shuffled(module) % 5 < 3]
        unlearned = self._modules | {"train": sorted({*own} - {*self._encoder_modules})}
        self._queries = {
            split: Queries(
                corpus,
                self._modules[split],
                unlearned[split],
                source_of,
                self._blueprints[split],
                paraphraser,
            )
            for split in _SPLITS
        }
        rewritten = self._queries["train"].rewritten | self._queries["validation"].rewritten
        parts.fitter.on_progress("reading names and docstrings", 0, 0)
        # Only the first process asks.
        sentences = self._sentences if parts.is_first else None
        self._searcher = corpus.searcher(self._model, sentences, rewritten)

    def _export(self, part: str, network: torch.nn.Module, example: Array, axes: int = 0) -> None:
        self._parts.export(part, network, torch.from_numpy(example), axes=axes)
        self._searcher.use(self._model)

    def _encode(self) -> None:
        corpus, searcher, modules = self._corpus, self._searcher, self._encoder_modules
        written = [d for m in modules for d in descriptions.from_docstrings(corpus, m)]
        library = pairing.library_pairs(searcher, written)
        checked = pairing.library_pairs(searcher, self._queries["validation"].documented)
        runs = searcher.lexicon.runs
        others = searcher.read_rows(np.flatnonzero(runs.stop > runs.start))
        torch.manual_seed(self._parts.fitter.seed)
        encoder = WordEncoder()
        self._parts.fit(pairing.pairing_job("words", encoder, library, checked, others, 3e-2))
        training, validation = (pairing.blueprint_pairs(self._blueprints[s]) for s in _SPLITS)
        if len(training.asked):
            # The library's pairs stay in, so that they are not forgotten.
            training = pairing.joined(training, library)
            job = pairing.pairing_job("adapted words", encoder, training, validation, others, 1e-2)
            self._parts.fit(job)
        self._export("words", encoder, others[:3], axes=1)

    def _examples(
        self, name: str, width: int, room: dict[str, int], make: Callable[[str], Iterator[Example]]
    ) -> Examples:
        fitter = self._parts.fitter
        layout = {
            "columns": ((columns.CANDIDATES, width), "f2"),
            "used": ((columns.CANDIDATES,), "u1"),
        }
        if self._parts.is_first:
            write_examples(fitter.folder / name, layout, room, make, fitter.on_progress)
        fitter.team.wait()
        return open_examples(fitter.folder / name)

    def _rank(self, part: str, width: int, examples: Callable[[str], Examples]) -> None:
        training, validation = map(examples, _SPLITS)
        torch.manual_seed(self._parts.fitter.seed)
        network = CandidateRanker(width)
        self._parts.fit(stages.candidates_job(part, network, _SCHEDULE, training, validation))
        self._export(part, network, np.zeros((1, columns.CANDIDATES, width), np.float32))

    def _search_examples(self, split: str) -> Examples:
        queries, searcher = self._queries[split].all, self._searcher
        groups = {str(at): queries[at : at + _GROUP] for at in range(0, len(queries), _GROUP)}
        view = self._corpus.view_of_all()

        def make(group: str) -> Iterator[Example]:
            rng = np.random.default_rng(int(group))
            for text, row, _ in groups[group]:
                asking = searcher.ask(view, text, rng.random() > _WITHOUT_SENTENCES)
                if row < len(asking.findable) and asking.findable[row]:
                    members = asking.candidates(asking.findable)
                    yield _example(asking.describe(members), members, np.array([row]))

        room = {name: len(group) for name, group in groups.items()}
        return self._examples(f"{split}-search", columns.COLUMNS, room, make)

    def _need_examples(self, split: str) -> Examples:
        """A theorem's docstring asks for the premises of its proof, with only its past in view."""
        corpus, searcher = self._corpus, self._searcher
        texts: dict[str, dict[int, str]] = {}
        for text, row, module in self._queries[split].documented:
            if corpus.store.rows.flags[row] & lemmas.WRITTEN:
                texts.setdefault(module, {})[row] = text

        def make(module: str) -> Iterator[Example]:
            rng = np.random.default_rng(shuffled(module))
            for goal in corpus.goals(module, np.array(list(texts[module]))):
                with_sentences = rng.random() > _WITHOUT_SENTENCES
                asking = searcher.ask(corpus.view, texts[module][goal.row], with_sentences)
                members, described = searcher.describe_needs(asking)
                yield _example(described, members, goal.labels)

        room = {module: len(rows) for module, rows in texts.items()}
        return self._examples(f"{split}-needs", NEED_COLUMNS, room, make)

    def run(self) -> None:
        parts = self._parts
        job, example = nodes_job(self._all_blueprints, self._sentences, parts.fitter.seed)
        parts.fit(job)
        parts.export("nodes", job.network, example)
        self._encode()
        self._rank("search", columns.COLUMNS, self._search_examples)
        self._rank("needs", NEED_COLUMNS, self._need_examples)
