"""Seeded libraries of tiny modules. They import nothing of Lean's, so each builds in a moment."""

import os
import random
import subprocess
import time
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

import numpy as np
from daps.library import lemmas
from daps.library.indexer import Indexer, Progress
from daps.rank.model import Model
from daps.server.service import Service
from workspace import CHECKOUT

BASE = """module
prelude
public section
axiom T : Type
axiom R : T → T → Prop
axiom f : T → T
axiom g {binder} : T → T
axiom h : T → T → T
axiom cite (p : Prop) {{q : Prop}} (_ : q) : p
axiom root (x : T) : R x x
"""
BINDERS = "(a : T)", "{a : T}"


@cache
def toolchain():
    return Path(subprocess.check_output(["lean", "--print-prefix"], cwd=CHECKOUT, text=True)[:-1])


@dataclass
class Lemma:
    name: str
    is_private: bool
    statement: str
    cited: str


@dataclass
class Module:
    is_module: bool
    # Each is a module and the words before its name.
    imports: list
    lemmas: list = field(default_factory=list)


class Library:
    def __init__(self, folder, seed, size=5):
        self.folder, self.random = folder, random.Random(seed)
        self.search_path = str(folder), str(toolchain() / "lib" / "lean")
        self.binder, self.modules, self._count, self._built = BINDERS[0], {}, 0, {}
        folder.mkdir(parents=True, exist_ok=True)
        for _ in range(size):
            self.add_module()

    def _new_name(self, stem):
        self._count += 1
        return f"{stem}{self._count}"

    def _term(self, depth):
        if not depth:
            return self.random.choice("xy")
        shape = self.random.choice(["(f {})", "(@g {} {})", "(h {} {})"])
        return shape.format(*(self._term(self.random.randrange(depth)) for _ in "ab"))

    def new_lemma(self):
        others = [lemma.name for module in self.modules.values() for lemma in module.lemmas]
        statement = f"R {self._term(2)} {self._term(2)}"
        cited = self.random.choice(others[-6:] or ["root"])
        return Lemma(self._new_name("lemma"), self.random.random() < 0.3, statement, cited)

    def new_imports(self, is_module, below):
        usable = [name for name in below if self.modules[name].is_module or not is_module]
        kinds = ["import", "public import", "import all"] if is_module else ["import"]
        chosen = self.random.choices(usable[-3:], k=self.random.randint(1, 2)) if usable else []
        return [(name, self.random.choice(kinds)) for name in chosen]

    def add_module(self, lemmas=3):
        is_module = self.random.random() < 0.8
        module = Module(is_module, self.new_imports(is_module, list(self.modules)))
        self.modules[self._new_name("Part")] = module
        for _ in range(lemmas):
            module.lemmas.append(self.new_lemma())

    def _drop_imports(self, name, only_modules):
        for module in self.modules.values():
            if module.is_module or not only_modules:
                module.imports = [edge for edge in module.imports if edge[0] != name]

    def edit(self):
        name = self.random.choice(list(self.modules))
        module, below = self.modules[name], list(self.modules)[: list(self.modules).index(name)]
        place = self.random.randrange(len(module.lemmas))
        match self.random.randrange(9):
            case 0:
                module.lemmas.insert(place, self.new_lemma())
            case 1:
                module.lemmas = module.lemmas[:place] + module.lemmas[place + 1 :] or module.lemmas
            case 2:
                self.random.shuffle(module.lemmas)
            case 3:
                module.lemmas[place].statement = self.new_lemma().statement
            case 4:
                module.lemmas[place].cited = self.random.choice(module.lemmas).name
            case 5:
                module.is_module = not module.is_module
                module.imports = self.new_imports(module.is_module, below)
                self._drop_imports(name, only_modules=True)
            case 6:
                module.imports = self.new_imports(module.is_module, below)
            case 7 if len(self.modules) > 3:
                self._drop_imports(name, only_modules=False)
                del self.modules[name]
            case _:
                self.add_module()

    def flip_binder(self):
        """Importers are rebuilt to the very same bytes, and yet their terms read differently."""
        self.binder = BINDERS[self.binder == BINDERS[0]]

    def header(self, module):
        lines = ["module"] * module.is_module + ["prelude"]
        lines.append("public " * module.is_module + "import Base")
        return lines + [f"{kind} {name}" for name, kind in module.imports]

    def declarations(self, module):
        imported = (self.modules[name].lemmas for name, _ in module.imports)
        citable = {lemma.name for some in imported for lemma in some if not lemma.is_private}
        for lemma in module.lemmas:
            sight = "private " if lemma.is_private else "public " * module.is_module
            cited = lemma.cited if lemma.cited in citable else "root"
            yield f"{sight}theorem {lemma.name} (x y : T) : {lemma.statement} := cite _ @{cited}"
            citable.add(lemma.name)

    def lean(self, name, text, *options):
        (self.folder / f"{name}.lean").write_text(text, encoding="utf-8")
        return subprocess.run(
            [toolchain() / "bin" / "lean", *options, f"{name}.lean"],
            cwd=self.folder,
            env=os.environ | {"LEAN_PATH": str(self.folder)},
            capture_output=True,
            encoding="utf-8",
        )

    def sources(self):
        return {"Base": BASE.format(binder=self.binder)} | {
            name: "\n".join([*self.header(module), *self.declarations(module)])
            for name, module in self.modules.items()
        }

    def build(self):
        """As Lake does: what has changed, and all that imports it."""
        rebuilt = set()
        for name, text in self.sources().items():
            imports = {"Base", *dict(self.modules[name].imports)} if name != "Base" else set()
            if self._built.get(name) != text or imports & rebuilt:
                run = self.lean(name, text, "-o", f"{name}.olean")
                assert run.returncode == 0, run.stdout
                self._built[name] = text
                rebuilt.add(name)
        return self


def home_beside(shared_home, folder):
    """A home with no index, which need not compile the extractor."""
    folder.mkdir()
    (folder / "tools").symlink_to(shared_home / "tools")
    return folder


def indexed(library, indexer):
    """Each module's shard, as bytes that can be compared."""

    def read():
        indexer.refresh(library.search_path, library.modules, progress := Progress())
        shards = {}
        for name, outline in progress.outlines.items():
            columns, _ = indexer.shards.columns([outline.key], lemmas.DTYPES)
            shards[name] = outline._replace(key=""), {k: v.tobytes() for k, v in columns.items()}
        return shards

    return indexer.healing(read)


def records(library, home):
    """By name, the library's lemmas as Lean would send them from an open file."""
    found = {}
    for _, columns in indexed(library, Indexer(home)).values():

        def runs(name, columns=columns):
            ends = np.frombuffer(columns[f"{name}_count"], np.uint32).cumsum()
            return np.split(np.frombuffer(columns[name], lemmas.DTYPES[name]), ends[:-1])

        ids = np.frombuffer(columns["id"], np.uint64)
        for name, id, term, uses in zip(
            runs("name"), ids, runs("statement"), runs("uses"), strict=True
        ):
            text, used = name.tobytes().decode(), uses.astype(">u8").tobytes()
            found[lemmas.user_name(text)] = [text, int(id).to_bytes(8), 0, term.tobytes(), used, ""]
    return found


packaged_model = cache(Model.load)


def local_server(home):
    """Takes requests as `Connection.request` does, within this process."""
    service = Service(home, packaged_model(), "cpu")

    def request(method, **params):
        while (result := getattr(service, method)(params, time.monotonic())) is None:
            time.sleep(0.002)
        return result

    return request


def opened(request, library, module=None, /, **params):
    """A function that ranks in a file with the header of `module`, or that imports everything."""
    module = module or Module(False, [(name, "import") for name in library.modules])
    imports = [["Base", True, False]] + [
        [name, "public" in kind or not module.is_module, "all" in kind]
        for name, kind in module.imports
    ]
    params |= {"imports": imports, "is_module": module.is_module}
    handle = request("open", search_path=list(library.search_path), **params)["context"]
    select = partial(request, "select", context=handle, count=200, wait=True, patience=200)

    def rank(goal, **params):
        while (reply := select(goal=goal, **params))["progress"]:
            pass
        return list(zip(reply["names"].split(), reply["scores"], strict=True))

    return rank
