"""Stages 1 and 2, and the rankers: the networks that read goals."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from daps.errors import DapsError
from daps.evaluate.datasets import Dataset, Theorems
from daps.evaluate.direct import DirectLabels
from daps.library import lemmas
from daps.model import stages
from daps.model.contrast import encoder_job
from daps.model.encoders import new_encoder
from daps.model.examples import (
    TRAINING_MIX,
    Examples,
    Mix,
    open_examples,
    sample,
    write_dependency_examples,
    write_ranking_examples,
)
from daps.model.export import load_weights
from daps.model.fitting import rounded
from daps.model.neighbourhood import NeighbourhoodEncoder
from daps.model.network import DependencyNetwork, Network
from daps.model.parts import Parts
from daps.model.recipe import NO_ENCODER, STRUCTURE, Recipe
from daps.rank import dependencies
from daps.rank.dense import DenseIndex
from daps.rank.model import Model
from daps.rank.neighbourhoods import CENTRES, NODE_COLUMNS, NODES
from daps.rank.ranker import Ranker
from daps.rank.readers import reader_for

_VALIDATION_GOALS = 3000
_DEPENDENCY_GOALS = 10_000
# A replay's fixed cost is wasted on a module with fewer theorems.
_WORTH_REPLAYING = 24
# Files that state one lemma for each of many containers would crowd out the rest.
_MAX_PER_MODULE = 150


class FormalTraining:
    def __init__(self, dataset: Dataset, recipe: Recipe, parts: Parts, start: Model | None) -> None:
        self.dataset, self.corpus, self.recipe, self.start = dataset, dataset.corpus, recipe, start
        self.parts, self.team, self.is_first = parts, parts.fitter.team, parts.is_first
        self.on_progress = parts.fitter.on_progress
        self.folder, self.files = parts.fitter.folder, parts.files
        self.encoder = recipe.encoder or (None if start else STRUCTURE)
        self.model = Model("", None, {}, self.files)
        self.dense: DenseIndex | None = None
        self.theorems = dataset.theorems("train", with_imports=not recipe.adapt)
        self.validation = dataset.theorems("validation", with_imports=not recipe.adapt)
        if recipe.adapt:
            self.validation |= dataset.theorems("held-out")
        for split, theorems in (("training", self.theorems), ("validation", self.validation)):
            if not theorems:
                raise DapsError(f"the {split} modules have no theorems. Train on more modules")

    def _set_aside_for_encoder(self) -> Theorems:
        """
        The later stages must see the encoder on goals that it has not learned, as users will, so
        it gets modules of its own. There, generated lemmas' proofs are pairs too.
        """
        counts = np.array([len(rows) for rows in self.theorems.values()]).clip(max=_MAX_PER_MODULE)
        kept = np.searchsorted(counts.cumsum(), min(self.recipe.goals, counts.sum() // 2)) + 1
        modules, store = list(self.theorems), self.corpus.store
        if len(modules) < 2:
            raise DapsError("an encoder needs two training modules. Use --encoder none, or --from")
        kept = min(kept, len(modules) - 1)
        unfit = lemmas.DEPRECATED | lemmas.INSTANCE | lemmas.PLUMBING | lemmas.DEFINITION
        aside = {m: np.array(store.shard_rows[self.corpus.outlines[m].key]) for m in modules[kept:]}
        generated = {
            m: r[store.rows.flags[r] & (unfit | lemmas.WRITTEN) == 0] for m, r in aside.items()
        }
        return {m: np.concatenate([self.theorems.pop(m), rows]) for m, rows in generated.items()}

    def _encode(self) -> None:
        """Stage 1, and then the vectors."""
        recipe, store = self.recipe, self.corpus.store
        if self.encoder == NO_ENCODER:
            return
        if self.encoder is None:
            assert self.start
            taken = ("encoder.onnx", "tokenizer.json", "neighbourhood.onnx")
            self.files |= {name: file for name, file in self.start.files.items() if name in taken}
            shape = self.start.encoder_shape
        else:
            torch.manual_seed(recipe.seed)
            encoder, shape, tokenizer = new_encoder(self.encoder)
            self.files |= {"tokenizer.json": tokenizer.encode()} if tokenizer else {}
            reader, aside = reader_for(store, tokenizer), self._set_aside_for_encoder()
            schedule = recipe.encoder_epochs, recipe.loss
            # A LeanDojo Benchmark's validation proofs are not in the graph.
            unseen = self.theorems if recipe.leandojo else self.validation
            self.parts.fit(encoder_job(self.corpus, aside, unseen, encoder, reader, *schedule))
            example = torch.from_numpy(reader.lemmas(np.arange(3)))
            self.parts.export("encoder", encoder, example, axes=2 if tokenizer else 1)
        self.model = replace(self.model, encoder_shape=shape)
        self.on_progress("embedding", 0, 0)
        for turn in (True, False):
            if turn == self.is_first:
                self.dense = self.corpus.dense_index(self.model, self.team.device.type)
                # Workers that fork from here cannot use CUDA.
                if self.dense:
                    self.dense.leave_gpu()
            self.team.wait()

    def _examples(
        self, name: str, theorems: Theorems, count: int, replays: int, mix: Mix
    ) -> Examples:
        if self.is_first and not (self.folder / name / "complete").exists():
            modules = [module for module in theorems if self.dataset.has_steps(module)]
            if name == "training":
                modules.sort(key=lambda module: len(theorems[module]) < _WORTH_REPLAYING)
            steps = self.dataset.steps(
                {m: theorems[m] for m in modules[:replays]}, self.on_progress
            )
            chosen = sample(theorems, count, _MAX_PER_MODULE, self.recipe.seed)
            write_ranking_examples(
                self.folder / name, self.corpus, self.dense, chosen, steps, mix, self.on_progress
            )
        self.team.wait()
        examples = open_examples(self.folder / name, "r+")
        if not examples["label_counts"].any():
            raise DapsError(f"no proof in the {name} modules uses a lemma. Train on more modules")
        return examples

    def _read_neighbourhoods(self, training: Examples, validation: Examples) -> None:
        """Stage 2."""
        recipe, dense, team = self.recipe, self.dense, self.team
        if not recipe.neighbourhood:
            self.files.pop("neighbourhood.onnx", None)
        if not dense or not recipe.neighbourhood:
            return
        torch.manual_seed(recipe.seed)
        network = NeighbourhoodEncoder(dense.width)
        if "neighbourhood.onnx" in self.files:
            load_weights(network, self.model, "neighbourhood")
        elif self.encoder:
            self.parts.fit(
                stages.neighbourhood_job(network, dense, training, validation, recipe.loss)
            )
            shapes = (dense.width,), (NODES, dense.width), (NODES, NODE_COLUMNS)
            self.parts.export("neighbourhood", network, *(torch.zeros(CENTRES, *s) for s in shapes))
        else:
            return
        if not (self.folder / "entered").exists():
            self.on_progress("scoring neighbourhoods", 0, 0)
            for examples in (training, validation):
                share = np.array_split(stages.places_of(examples), team.size)[team.rank]
                stages.enter_neighbourhoods(network.to(team.device), dense, examples, share)
        team.wait()
        (self.folder / "entered").touch()

    def _rank(self) -> None:
        """The final ranking, which fuses the encoders' scores with all other evidence."""
        recipe = self.recipe
        count = min(recipe.goals, _VALIDATION_GOALS)
        replays = len(self.validation) if recipe.leandojo else -(-recipe.step_modules // 5)
        training = self._examples(
            "training", self.theorems, recipe.goals, recipe.step_modules, TRAINING_MIX
        )
        validation = self._examples("validation", self.validation, count, replays, Mix())
        self._read_neighbourhoods(training, validation)
        torch.manual_seed(recipe.seed)
        network = Network()
        if self.start:
            load_weights(network, self.start, "ranker")
        else:
            stages.standardise(network, training)
        rate = 3e-4 if recipe.adapt else 1.5e-3 if self.start else 4e-3
        job = stages.ranker_job(network, training, validation, recipe.epochs, rate)
        with torch.no_grad():
            before = job.validate() if self.start and self.is_first else None
        self.parts.fit(job)
        self.parts.reports["ranker"]["before"] = before and rounded(before)
        example = [torch.tensor(training[name][:1]) for name in ("columns", "links", "hubs")]
        self.parts.export("ranker", network, example[0].float(), example[1], example[2].float())

    def _rank_dependencies(self) -> None:
        """The network behind `+definitions`, on top of the finished ranker."""
        recipe = self.recipe
        # A LeanDojo Benchmark has no proof terms to learn this from.
        if recipe.adapt or recipe.leandojo:
            earlier = self.start or Model.load()
            self.files["dependencies.onnx"] = earlier.files["dependencies.onnx"]
            return
        count = min(recipe.goals, _DEPENDENCY_GOALS)
        parts = {
            "training-dependencies": sample(self.theorems, count, _MAX_PER_MODULE, recipe.seed),
            "validation-dependencies": sample(self.validation, count // 8 + 32, _MAX_PER_MODULE, 0),
        }
        if self.is_first:
            labels, ranker = DirectLabels(self.corpus), Ranker(self.model)
            for name, theorems in parts.items():
                write_dependency_examples(
                    self.folder / name, labels, ranker, self.dense, theorems, self.on_progress
                )
        self.team.wait()
        torch.manual_seed(recipe.seed)
        network = DependencyNetwork()
        self.parts.fit(
            stages.dependencies_job(network, *(open_examples(self.folder / n) for n in parts))
        )
        example = torch.zeros(1, dependencies.CANDIDATES, dependencies.COLUMNS)
        self.parts.export("dependencies", network, example)

    def run(self) -> dict[str, Any] | None:
        """Returns the encoder's shape, if there is one."""
        self._encode()
        self._rank()
        self._rank_dependencies()
        return self.model.encoder_shape
