"""Turns drafts into nodes: gives each proof to its statement, and resolves the labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from daps.blueprint.drafts import Draft, Reference, comma_separated
from daps.blueprint.files import Files
from daps.blueprint.nodes import Node, Place, Status, is_definition

_PROOF_OF = re.compile(r"(?:proof )?of\s*\w*[\s~]*\\(?:[cC]|auto)?ref\{([^{}]*)\}", re.IGNORECASE)
_MAX_COMMAS = 8


def _key(label: str) -> str:
    return ",".join(comma_separated(label))


class _Linker:
    def __init__(self, drafts: list[Draft], graph_kinds: set[str], files: Files) -> None:
        self._files, self._graph_kinds = files, graph_kinds
        self._statements = [draft for draft in drafts if not draft.is_proof]
        self._owners: dict[str, Draft] = {}
        self._unlabelled = Counter[Place]()
        self._labels = {draft: self._claim_labels(draft) for draft in self._statements}
        self._proofs: dict[Draft, list[Draft]] = defaultdict(list)
        for proof in drafts:
            if proof.is_proof and (statement := self._proved_by(proof)):
                self._proofs[statement].append(proof)
        # To use an equation or an item is to use the node that it stands in.
        for statement in self._statements:
            for part in (statement, *self._proofs[statement]):
                for label in part.inner_labels:
                    self._owners.setdefault(_key(label), statement)

    def _claim_labels(self, draft: Draft) -> list[str]:
        labels = []
        for label, place in draft.labels:
            if (owner := self._owners.setdefault(_key(label), draft)) is draft:
                labels.append(label)
            else:
                first = "{}:{}".format(*owner.place)
                self._files.report(place, f"the label '{label}' is taken already, at {first}")
        if not labels:
            labels = ["{}:{}".format(*draft.place) + "'" * self._unlabelled[draft.place]]
            self._unlabelled[draft.place] += 1
            while self._owners.setdefault(labels[0], draft) is not draft:
                labels[0] += "'"
        return list(dict.fromkeys(labels))

    def _stands_alone(self, statement: Draft) -> bool:
        """Whether it is a node even if nothing uses it."""
        parts = (statement, *self._proofs[statement])
        return statement.kind in self._graph_kinds or any(part.is_annotated for part in parts)

    def _proved_by(self, proof: Draft) -> Draft | None:
        if proof.proves:
            return next(self._resolve([proof.proves], "proves"), None)
        if (title := _PROOF_OF.match(proof.title)) and (named := self._owners.get(_key(title[1]))):
            return named
        statement = proof.follows
        # A proof within a proof is a part of it.
        if statement and statement.is_proof:
            return self._proved_by(statement)
        # A remark may stand between a result and its proof.
        earlier = statement
        while earlier and not earlier.is_proof and not self._stands_alone(earlier):
            earlier = earlier.follows if earlier.kind.startswith(("rem", "rmk", "ex")) else None
        if earlier and not (earlier.is_proof or self._proofs[earlier]):
            return statement if is_definition(earlier.kind) else earlier
        if not statement and proof.is_annotated:
            self._files.report(proof.place, r"this proof follows no statement. Add \proves{LABEL}")
        return statement

    def _resolve(self, references: Iterable[Reference], command: str) -> Iterator[Draft]:
        for text, place in references:
            parts = comma_separated(text)
            while parts:
                # A label may hold commas itself, so the longest run that is one wins.
                lengths = range(min(len(parts), _MAX_COMMAS + 1), 0, -1)
                length = next((n for n in lengths if ",".join(parts[:n]) in self._owners), 0)
                if length:
                    yield self._owners[",".join(parts[:length])]
                else:
                    self._files.report(place, rf"\{command} names '{parts[0]}', which is no node")
                del parts[: length or 1]

    def _uses(self, statement: Draft, parts: list[Draft]) -> list[Draft]:
        used = self._resolve((reference for part in parts for reference in part.uses), "uses")
        return [draft for draft in dict.fromkeys(used) if draft is not statement]

    def nodes(self) -> Iterator[Node]:
        uses = {s: (self._uses(s, [s]), self._uses(s, self._proofs[s])) for s in self._statements}
        used = {draft for both in uses.values() for drafts in both for draft in drafts}
        for statement in self._statements:
            if statement in used or self._stands_alone(statement):
                yield self._node(statement, *uses[statement])

    def _node(self, statement: Draft, stated: list[Draft], proved: list[Draft]) -> Node:
        proofs = self._proofs[statement]
        parts = (statement, *proofs)
        marks = {mark for part in parts for mark in part.marks}
        in_mathlib = "mathlibok" in marks
        return Node(
            label=self._labels[statement][0],
            aliases=tuple(self._labels[statement][1:]),
            kind=statement.kind,
            title=statement.title,
            statement=statement.text,
            proof="\n\n".join(filter(None, (proof.text for proof in proofs))),
            lean=tuple(dict.fromkeys(name for part in parts for name in part.lean)),
            status=Status(
                statement_formalised=in_mathlib or "leanok" in statement.marks,
                proof_formalised=in_mathlib or any("leanok" in proof.marks for proof in proofs),
                in_mathlib=in_mathlib,
                not_ready="notready" in marks,
            ),
            statement_uses=tuple(self._labels[draft][0] for draft in stated),
            proof_uses=tuple(self._labels[draft][0] for draft in proved),
            sections=statement.sections,
            file=statement.place.file,
            line=statement.place.line,
        )


def link(drafts: list[Draft], graph_kinds: set[str], files: Files) -> tuple[Node, ...]:
    return tuple(_Linker(drafts, graph_kinds, files).nodes())
