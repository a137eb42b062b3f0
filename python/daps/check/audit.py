"""Which declarations rest on `sorry` or on a forbidden axiom, from the compiled modules."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from daps.check.changes import Changes
from daps.check.findings import Finding, Gap
from daps.check.rules import SORRY, STANDARD_AXIOMS, Rules
from daps.check.targets import Module
from daps.library.modules import Import, olean_parts
from daps.project import Project

# A module's place in the list, and a name.
_Key = tuple[int, str]


@dataclass
class _Declaration:
    """What someone wrote, with its parts and by-products."""

    name: str
    # Its first and last lines and the place of its name; None if a metaprogram made it.
    places: list[int] | None
    users: list[_Key] = field(default_factory=list)
    # For each axiom that enters here: the dependency's constant that brings it, or None.
    entering: dict[str, str | None] = field(default_factory=dict)
    sorries: set[tuple[int, int]] = field(default_factory=set)
    with_sorries: list[str] = field(default_factory=list)


class Audited(NamedTuple):
    finding: Finding
    module: Module
    # The declaration's constant, and those of its parts that have a `sorry`.
    owner: str
    with_sorries: list[str]
    # The declaration's first and last lines.
    span: tuple[int, int]
    # Whether it, or something between it and the axiom, has changed.
    is_affected: bool


def _declarations(suspects: Sequence[Mapping[str, Any]]) -> dict[_Key, _Declaration]:
    constants = {(one["module"], one["name"]): one for one in suspects}
    found: dict[_Key, _Declaration] = {}

    def owner(constant: Mapping[str, Any]) -> _Declaration:
        key = constant["module"], constant["owner"]
        return found.setdefault(key, _Declaration(constant["shown"], constant["places"]))

    for constant in suspects:
        own = owner(constant)
        own.sorries.update(map(tuple, constant["sorries"]))
        own.with_sorries += [constant["name"]] * bool(constant["sorries"])
        for name, axioms in constant["outside"]:
            for axiom in axioms:
                if axiom not in own.entering or name == axiom:
                    own.entering[axiom] = None if name == axiom else name
        for used in (constants[module, name] for module, name in constant["own"]):
            owner(used).users.append((constant["module"], constant["owner"]))
            if used["is_axiom"]:
                own.entering[used["name"]] = None
    return found


def _reach(declarations: Mapping[_Key, _Declaration], starts: Iterable[_Key]) -> dict[_Key, _Key]:
    """All that rest on one of `starts`, each with the nearest."""
    nearest = {key: key for key in starts}
    pending = deque(nearest)
    while pending:
        for user in declarations[key := pending.popleft()].users:
            if user not in nearest:
                nearest[user] = nearest[key]
                pending.append(user)
    return nearest


def _resting_on(
    axiom: str,
    origins: Sequence[_Key],
    declarations: Mapping[_Key, _Declaration],
    modules: Sequence[Module],
    changes: Changes,
) -> Iterator[Audited]:
    nearest = _reach(declarations, origins)
    touched = (k for k in nearest if changes.touch(modules[k[0]], declarations[k].sorries))
    affected = _reach(declarations, touched)
    for key, origin in nearest.items():
        own, module = declarations[key], modules[key[0]]
        if not own.places and key != origin:
            continue
        first, last, line, column = own.places or (1, 1, 1, 0)
        through = declarations[origin].entering[axiom] or (
            None if key == origin else declarations[origin].name
        )
        gaps = [Gap(at, offset + 1) for at, offset in sorted(own.sorries) if first <= at <= last]
        finding = Finding(
            "sorry" if axiom == SORRY else "axiom",
            *(axiom, own.name, module.name, module.file, line, column + 1, through),
        )
        if axiom == SORRY and not through:
            finding.gaps, finding.sorries = gaps, max(1, len(gaps))
        yield Audited(finding, module, key[1], own.with_sorries, (first, last), key in affected)


def audit(
    project: Project, home: Path, modules: Sequence[Module], rules: Rules, changes: Changes
) -> tuple[list[Audited], int]:
    """The findings, and how many theorems were looked at."""
    places = {module.name: place for place, module in enumerate(modules)}
    described = []
    for module in modules:
        own_imports = [places[name] for name in module.imported if name in places]
        described.append({"parts": olean_parts(str(module.olean)), "imports": own_imports})
    outside = {name for module in modules for name in module.imported} - places.keys()
    task = {"modules": described, "allowed": [*filter(rules.allows, STANDARD_AXIOMS)]}
    answer = project.run_tool("Audit", task, [*map(Import, sorted(outside))], home)
    declarations, origins = _declarations(answer["suspects"]), defaultdict(list)
    for key, declaration in declarations.items():
        for axiom in declaration.entering:
            origins[axiom].append(key)
    return [
        audited
        for axiom, keys in origins.items()
        if not rules.allows(axiom)
        for audited in _resting_on(axiom, keys, declarations, modules, changes)
    ], answer["theorems"]
