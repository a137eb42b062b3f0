"""Puts LeanArchitect's nodes into the document, where its LaTeX asks for them or else last."""

from collections import defaultdict
from functools import cached_property

from daps.blueprint.document import Document
from daps.blueprint.drafts import Draft, Reference, one_line
from daps.blueprint.files import Files
from daps.blueprint.nodes import Place
from daps.blueprint.tags import LeanFile, Part, Tag


class Architect:
    """Reads the Lean sources when it is first asked for something."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._placed: set[int] = set()

    @cached_property
    def _modules(self) -> dict[str, list[Tag | Reference]]:
        modules = {}
        for path in self._files.lean_files():
            text, name = self._files.read(path), self._files.name(path)
            contents = LeanFile(text, name, self._files).contents() if "blueprint" in text else ()
            modules[name.removesuffix(".lean").replace("/", ".")] = list(contents)
        return modules

    @cached_property
    def _tags(self) -> dict[str, list[Tag]]:
        """Declarations with one label make one node."""
        tags = defaultdict(list)
        for contents in self._modules.values():
            for tag in contents:
                if isinstance(tag, Tag):
                    tags[tag.label].append(tag)
        return dict(tags)

    @cached_property
    def _labels(self) -> dict[str, str]:
        return {tag.name: label for label, tags in self._tags.items() for tag in tags}

    def place(self, document: Document, command: str, name: str, place: Place) -> None:
        r"""Follows an `\inputleannode` or an `\inputleanmodule`."""
        if command == "inputleanmodule":
            # A library's sources may lie in a folder such as `src`.
            below = (module for module in self._modules if module.endswith(f".{name}"))
            if module := name if name in self._modules else next(below, None):
                return self._place_module(document, module)
        elif (label := name if name in self._tags else self._labels.get(name)) is not None:
            return self._place_node(document, self._tags[label][0])
        self._files.report(place, rf"\{command} names '{name}', which no Lean file here has")

    def place_rest(self, document: Document) -> None:
        for module in self._modules:
            self._place_module(document, module)
            document.finish()

    def _is_new(self, item: object) -> bool:
        is_new = id(item) not in self._placed
        self._placed.add(id(item))
        return is_new

    def _place_module(self, document: Document, module: str) -> None:
        for item in self._modules[module]:
            if isinstance(item, Tag):
                self._place_node(document, item)
            elif self._is_new(item):
                document.read(*item)

    def _place_node(self, document: Document, tag: Tag) -> None:
        tags = self._tags[tag.label] if tag.label else [tag]
        if not self._is_new(first := tags[0]):
            return
        options = {key: value for tag in reversed(tags) for key, value in tag.options.items()}
        proofs = [(tag, tag.proof) for tag in tags if tag.proof]
        statement = Draft(
            options.get("latexEnv", "theorem" if proofs else "definition"),
            first.place,
            title=one_line(options.get("title", "")),
            labels=[Reference(one_line(first.label), first.place)] if first.label else [],
            lean=[tag.name for tag in tags if tag.name],
            marks={"notready"} if options.get("notReady") == "true" else set(),
        )
        self._add(document, statement, [(tag, tag.statement) for tag in tags])
        if proofs:
            self._add(document, Draft("proof", first.place, follows=statement), proofs)

    def _add(self, document: Document, draft: Draft, parts: list[tuple[Tag, Part]]) -> None:
        for tag, part in parts:
            labels = (self._label_of(constant, tag.namespace) for constant in part.constants)
            used = part.labels + [Reference(label, tag.place) for label in labels if label]
            excluded = part.excluded | {self._label_of(c, tag.namespace) for c in part.excluded}
            draft.uses += [reference for reference in used if reference.text not in excluded]
        if not any(part.has_sorry for _, part in parts):
            draft.marks.add("leanok")
        document.add(draft, next((part.texts for _, part in parts if part.texts), []))

    def _label_of(self, constant: str, namespace: str) -> str | None:
        """None for a constant with no tag, which LeanArchitect passes over too."""
        parts = namespace.split(".") if namespace else []
        for length in range(len(parts), -1, -1):
            name = ".".join([*parts[:length], constant.removeprefix("_root_.")])
            if name in self._labels:
                return self._labels[name]
        # It may be visible through an `open`.
        labels = {label for name, label in self._labels.items() if name.endswith(f".{constant}")}
        return labels.pop() if len(labels) == 1 else None
