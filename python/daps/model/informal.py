"""Stage 3: the networks that read words, trained on a library and then adapted to blueprints."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch

from daps.blueprint.nodes import Blueprint
from daps.blueprint.splits import restricted
from daps.evaluate import descriptions
from daps.evaluate.corpus import Corpus, shuffled, split_of
from daps.evaluate.descriptions import Description, SourceOf
from daps.jit import Array
from daps.library import lemmas
from daps.model import pairing, stages
from daps.model.examples import Example, Examples, open_examples, write_examples
from daps.model.nodes import nodes_job
from daps.model.parts import Parts
from daps.model.wording import CandidateRanker, WordEncoder
from daps.rank.model import Model
from daps.rank.text import Printer
from daps.words import columns
from daps.words.docstrings import Docstrings
from daps.words.searcher import NEED_COLUMNS, Searcher, padded
from daps.words.sentences import SentenceEncoder

# The share of queries that are asked without the sentence encoder.
_WITHOUT_SENTENCES = 0.2
# Of the documented theorems and definitions, those that are looked for without their docstring.
_HIDDEN_THEOREMS, _HIDDEN_DEFINITIONS = 0.8, 0.15
_GROUP = 200
_SPLITS = ("train", "validation")
WORD_FILES = ("words.onnx", "search.onnx", "needs.onnx", "nodes.onnx")


def _shortened(description: Description, rng: np.random.Generator) -> Description:
    """People type less than they write in a docstring."""
    words = description.text.split()
    kept = [word for word in words[: rng.integers(4, 16)] if rng.random() > 0.15]
    return description._replace(text=" ".join(kept or words))


class _Queries:
    """What the rankers are asked in some modules. The encoder lacks the `unlearned` ones."""

    def __init__(
        self,
        corpus: Corpus,
        modules: Sequence[str],
        unlearned: Sequence[str],
        source_of: SourceOf,
        blueprints: Sequence[Blueprint],
    ) -> None:
        rng, store = np.random.default_rng(0), corpus.store
        listed = [d for m in modules for d in descriptions.from_overviews(corpus, m, source_of)]
        listed += [d for m in modules for d in descriptions.from_titles(corpus, m)]
        listed += descriptions.from_blueprints(corpus, blueprints)
        self.documented = [d for m in unlearned for d in descriptions.from_docstrings(corpus, m)]
        is_definition = store.rows.flags & lemmas.DEFINITION > 0
        shares = np.where(is_definition, _HIDDEN_DEFINITIONS, _HIDDEN_THEOREMS)
        shares[[description.row for description in listed]] = 0
        hidden = [d for d in self.documented if rng.random() < shares[d.row]]
        # A twin that an attribute made has nearly the same docstring.
        commands = store.rows.shard.astype(np.int64) << 32 | store.commands
        twins = np.isin(commands, commands[[description.row for description in hidden]])
        self.undocumented = set(np.flatnonzero(twins).tolist())
        self.all = [*listed, *(_shortened(d, rng) for d in listed), *hidden]
        rows = np.array([row for m in modules for row in descriptions.findable_rows(corpus, m)])
        users = np.bincount(store.rows.uses, minlength=store.names.count + 1)
        users += np.bincount(store.rows.mentions, minlength=store.names.count + 1)
        fame = np.log1p(users[store.rows.name_number[rows]]) + 0.1
        drawn = rng.choice(rows, len(self.all) // 3, p=fame / fame.sum()).tolist()
        printer = Printer(store)
        for number, row in enumerate(drawn):
            if number % 2 and not is_definition[row]:
                text = descriptions.formula(corpus, printer, row)
            else:
                text = descriptions.misremembered(store.name(row), rng)
            self.all.append(Description(text, row, ""))


def _example(described: Array, members: Array, labels: Array) -> Example:
    used = np.pad(np.isin(members, labels), (0, columns.CANDIDATES - len(members)))
    return {"columns": padded(described), "used": used, "label_counts": len(labels)}


class InformalTraining:
    def __init__(
        self,
        corpus: Corpus,
        source_of: SourceOf,
        blueprints: Sequence[Blueprint],
        parts: Parts,
    ) -> None:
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
            split: _Queries(
                corpus, self._modules[split], unlearned[split], source_of, self._blueprints[split]
            )
            for split in _SPLITS
        }
        hidden = set().union(*(queries.undocumented for queries in self._queries.values()))
        parts.fitter.on_progress("reading names and docstrings", 0, 0)
        self._searcher = Searcher(corpus.store, self._model, hidden)
        self._searcher.load(corpus.outlines)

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
        self._parts.fit(stages.candidates_job(part, network, training, validation))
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

    def run(self, sentences: SentenceEncoder) -> None:
        corpus, searcher, parts = self._corpus, self._searcher, self._parts
        job, example = nodes_job(self._all_blueprints, sentences, parts.fitter.seed)
        parts.fit(job)
        parts.export("nodes", job.network, example)
        self._encode()
        if parts.is_first:
            parts.fitter.on_progress("encoding docstrings", 0, 0)
            searcher.docstrings = Docstrings(searcher.lexicon, sentences, corpus.shards.folder)
            searcher.docstrings.load(list(corpus.store.shard_rows))
        self._rank("search", columns.COLUMNS, self._search_examples)
        self._rank("needs", NEED_COLUMNS, self._need_examples)
