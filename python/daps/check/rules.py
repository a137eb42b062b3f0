"""What a check is to do."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from daps.prove.approach import Approach

SORRY = "sorryAx"
STANDARD_AXIOMS = ("propext", "Classical.choice", "Quot.sound")


@dataclass(frozen=True)
class Rules:
    """The options of `daps check`, under the same names."""

    targets: Sequence[str] = ()
    allow: Sequence[str] = ()
    forbid: Sequence[str] = ()
    baseline: str | os.PathLike[str] | None = None
    write_baseline: str | os.PathLike[str] | None = None
    changed_since: str | None = None
    count: int = 5
    prove: bool = False
    fix: bool = False
    diff: bool = False
    seconds: int = 5
    # With this, `daps_prove` takes the hammer's place, under its own budget.
    approach: Approach | None = None

    @property
    def proves(self) -> bool:
        return self.prove or self.fix or self.diff or bool(self.approach)

    def allows(self, axiom: str) -> bool:
        """No pattern lets `sorry` through. That is what a baseline is for."""
        if axiom == SORRY or any(fnmatchcase(axiom, pattern) for pattern in self.forbid):
            return False
        return any(fnmatchcase(axiom, pattern) for pattern in (*STANDARD_AXIOMS, *self.allow))
