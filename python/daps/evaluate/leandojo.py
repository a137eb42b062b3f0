"""A LeanDojo Benchmark as a dataset. It needs no Lean, whichever version the data is from."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

from daps.errors import DapsError
from daps.evaluate.corpus import Corpus, Step, shuffled
from daps.jit import Array
from daps.leandojo import printed
from daps.leandojo.objects import module_of
from daps.library import lemmas, terms
from daps.library.lemmas import Record
from daps.library.modules import Import, Outline
from daps.library.packs import DamagedCache
from daps.library.shards import Shards
from daps.progress import OnProgress
from daps.storage import digest_files

SPLIT_FILES = {"train": "train.json", "validation": "val.json", "held-out": "test.json"}
_READER = digest_files([Path(printed.__file__), Path(__file__)])
_SIMP = re.compile(r"@\[[^\]]*\bsimp\b")


def _named(tactic: Mapping[str, Any]) -> list[str]:
    return [premise["full_name"] for premise in tactic["annotated_tactic"][1]]


def _name_id(name: str) -> bytes:
    """Its low half is the hash of the symbol that stands for it in terms."""
    # The top bit would mark a definition.
    own = xxhash.xxh32_intdigest(name.encode()) >> 1
    return own.to_bytes(4) + printed.symbol_hash(name).to_bytes(4)


class BenchmarkDataset:
    """Goals see only their past, as always, and of proofs only those in the training split."""

    def __init__(self, folder: Path, home: Path) -> None:
        self._shards = Shards(home)
        self.name = f"the LeanDojo Benchmark {'/'.join(folder.resolve().parts[-2:])}"
        # By module and name: a theorem's split and its tactics.
        self._traced: dict[str, dict[str, tuple[str, list[Any]]]] = {}
        path = folder
        try:
            for split, file_name in SPLIT_FILES.items():
                for theorem in json.loads((path := folder / file_name).read_bytes()):
                    traced = self._traced.setdefault(module_of(theorem["file_path"]), {})
                    traced[theorem["full_name"]] = split, theorem["traced_tactics"]
                    for tactic in theorem["traced_tactics"]:
                        _named(tactic), tactic["state_before"].strip()
            path = folder.resolve().parent / "corpus.jsonl"
            lines = path.read_text(encoding="utf-8-sig").split("\n")
            files = [json.loads(line) for line in lines if line.strip()]
            last_parts = (p["full_name"] or "" for file in files for p in file["premises"])
            self._bearers = Counter(map(printed.symbol_hash, last_parts))
            try:
                self.corpus = self._load(files, again=False)
            except DamagedCache:
                self.corpus = self._load(files, again=True)
        except FileNotFoundError:
            raise DapsError(
                f"{path} is missing. Name a split of a LeanDojo Benchmark: a folder with "
                "train.json, val.json and test.json, beside corpus.jsonl"
            ) from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise DapsError(f"{path} is not in LeanDojo's format ({error!r})") from error

    def _record(self, premise: Mapping[str, Any], uses: Mapping[str, list[str]]) -> Record:
        name, code = premise["full_name"], premise["code"]
        is_theorem, term = printed.read_declaration(code)
        flags = lemmas.SIMP * bool(_SIMP.search(code)) | lemmas.DEFINITION * (not is_theorem)
        flags |= lemmas.WRITTEN * (is_theorem and name in uses)
        if not is_theorem and self._bearers[printed.symbol_hash(name)] > 1:
            # There is no telling which `map` a text means, so none unfolds.
            term = bytes([terms.PROP])
        return Record(
            name, _name_id(name), flags, term, b"".join(map(_name_id, uses.get(name, ()))), ""
        )

    def _load(self, files: list[Any], again: bool) -> Corpus:
        outlines = {}
        everything = xxhash.xxh3_128_hexdigest(str(sorted(self._bearers.items())).encode())
        for file in files:
            module = module_of(file["path"])
            traced = self._traced.get(module, {})
            uses = {
                name: [n for t in tactics if split == "train" for n in _named(t)]
                for name, (split, tactics) in traced.items()
            }
            key = xxhash.xxh3_128_hexdigest(json.dumps([_READER, everything, file, uses]).encode())
            imports = tuple(Import(module_of(path)) for path in file["imports"])
            outlines[module] = outline = Outline(module, key, False, imports)
            if again or not self._shards.has(key):
                premises = sorted(
                    (p for p in file["premises"] if p["full_name"]), key=lambda p: p["start"]
                )
                columns = lemmas.to_columns([self._record(p, uses) for p in premises], module)
                # What starts inside another declaration, as its twin does, is of its command.
                end, command = [0, 0], 0
                for row, premise in enumerate(premises):
                    command += premise["start"] >= end
                    columns["command"][row], end = command, max(end, premise["end"])
                self._shards.write(outline, np.zeros(0, np.uint64), columns)
        return Corpus(self._shards, outlines)

    def theorems(self, split: str, with_imports: bool = False) -> dict[str, Array]:
        chosen: dict[str, Array] = {}
        for module in sorted(sorted(self._traced.keys() & self.corpus.outlines), key=shuffled):
            written, traced = self.corpus.written(module), self._traced[module]
            rows = [r for r in written if split in ("all", traced[self.corpus.store.name(r)][0])]
            chosen |= {module: np.array(rows)} if rows else {}
        return chosen

    def source_of(self, module: str) -> Path | None:
        return None

    def has_steps(self, module: str) -> bool:
        return True

    def steps(
        self, theorems: Mapping[str, Array], on_progress: OnProgress
    ) -> dict[str, list[Step]]:
        """LeanDojo counts a proof's first tactic too, so they are numbered from 1."""
        return {
            module: [
                Step(name, number, printed.read_state(tactic["state_before"]), _named(tactic))
                for name in map(self.corpus.store.name, rows)
                for number, tactic in enumerate(self._traced[module][name][1], 1)
                if _named(tactic)
            ]
            for module, rows in theorems.items()
        }
