"""Where goals come from. `daps eval` and `daps train` take either kind."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from daps.client import Client
from daps.cluster.pool import LocalPool, Pool
from daps.evaluate.corpus import Corpus, Step, shuffled, split_of
from daps.evaluate.steps import recorded_steps
from daps.jit import Array
from daps.progress import OnProgress

Theorems = dict[str, Array]


class Dataset(Protocol):
    corpus: Corpus
    # For a model's card.
    name: str

    def theorems(self, split: str, with_imports: bool = False) -> Theorems:
        """By module, in a fixed pseudo-random order, the rows of a split's theorems."""
        ...

    def source_of(self, module: str) -> Path | None: ...

    def has_steps(self, module: str) -> bool: ...

    def steps(self, theorems: Theorems, on_progress: OnProgress) -> dict[str, list[Step]]: ...


class ProjectDataset:
    """A built project's own modules, or those under some prefixes."""

    def __init__(
        self, client: Client, prefixes: Sequence[str] = (), pool: Pool | None = None
    ) -> None:
        modules = client.project.modules(prefixes)
        self._client, self._modules, self._pool = client, set(modules), pool or LocalPool(client)
        self.corpus = Corpus.of_modules(client, modules)
        self.name = ", ".join(sorted({module.partition(".")[0] for module in self._modules}))

    def theorems(self, split: str, with_imports: bool = False) -> Theorems:
        modules = sorted(self.corpus.outlines if with_imports else self._modules)
        chosen = (m for m in sorted(modules, key=shuffled) if split in ("all", split_of(m)))
        return {module: rows for module in chosen if len(rows := self.corpus.written(module))}

    def source_of(self, module: str) -> Path | None:
        return self._client.project.source_of(module)

    def has_steps(self, module: str) -> bool:
        # The tool that replays a file imports Lean's own library, and so cannot replay that.
        if module not in self._modules or module.partition(".")[0] in ("Init", "Std", "Lean"):
            return False
        return self.source_of(module) is not None

    def steps(self, theorems: Theorems, on_progress: OnProgress) -> dict[str, list[Step]]:
        return recorded_steps(self._client, self.corpus, list(theorems), self._pool, on_progress)


def open_dataset(
    client: Client, prefixes: Sequence[str], leandojo: str | None, pool: Pool | None = None
) -> Dataset:
    if leandojo is None:
        return ProjectDataset(client, prefixes, pool)
    from daps.evaluate.leandojo import BenchmarkDataset

    return BenchmarkDataset(Path(leandojo), client.home)
