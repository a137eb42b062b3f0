"""LeanDojo's theorems and tactic states, as `daps.Client` takes them."""

import re
from pathlib import Path
from typing import Protocol, runtime_checkable

from daps.errors import DapsError
from daps.library.modules import module_name

_PACKAGE_FOLDER = re.compile(r"^(\.lake/packages|lake-packages)/[^/]+/(src/(lean/)?)?")


@runtime_checkable
class Theorem(Protocol):
    """What is read of a `lean_dojo.Theorem`."""

    @property
    def file_path(self) -> Path: ...

    @property
    def full_name(self) -> str: ...


@runtime_checkable
class TacticState(Protocol):
    """What is read of a `lean_dojo.TacticState`."""

    @property
    def pp(self) -> str: ...


def module_of(path: str | Path) -> str:
    """The module of a file that LeanDojo names, which may lie in a dependency's folder."""
    return module_name(Path(_PACKAGE_FOLDER.sub("", Path(path).as_posix())))


def split_state(state: str) -> tuple[list[tuple[list[str], str]], str]:
    """The first goal of a printed state: its hypotheses' names and types, and its target."""
    context, _, target = state.replace("\r\n", "\n").partition("⊢")
    entries = (re.sub(r"\s+", " ", e).partition(" : ") for e in re.split(r"\n(?=\S)", context))
    hypotheses = [(names.split(), declared.strip()) for names, colon, declared in entries if colon]
    return hypotheses, target.partition("\n\n")[0].strip()


def statement_of(state: str) -> str:
    """The first goal of a printed state, as a proposition that Lean can parse."""
    hypotheses, target = split_state(state)
    if not target:
        raise DapsError("the state has no goal")
    binders = []
    for names, declared in hypotheses:
        if _has_value(declared):
            binders.append(f"let {names[0]} : {declared}; ")
        else:
            opener, closer = "[]" if names[0].startswith("inst") else "()"
            binders += [f"∀ {opener}{name} : {declared}{closer}, " for name in names]
    text = "".join(binders) + target
    # Inaccessible names, universe variables, elided proofs and metavariables do not parse back.
    text = re.sub("✝[⁰¹²³⁴-⁹]*", lambda mark: "_" + str(int(mark[0].encode().hex(), 16)), text)
    text = re.sub(r"\b(Type|Sort) (u|v|w|\?u)[\w.]*", r"\1 _", text)
    return re.sub(r"⋯|(?<![\w\]])\?[\w.]+", "_", text)


def _has_value(declared: str) -> bool:
    """Whether a `:=` stands outside all brackets and all inner `let`s."""
    before, sign, _ = declared.partition(":=")
    depth = sum(map(before.count, "([{⟨")) - sum(map(before.count, ")]}⟩"))
    return bool(sign) and not depth and not re.search(r"\b(let|have)\b", before)
