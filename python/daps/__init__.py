"""DAPS: dependency-aware premise selection for Lean 4."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from daps.errors import DapsError
from daps.release import VERSION as __version__

if TYPE_CHECKING:
    from daps.asking.answers import Declaration, Formalised, Found, Hit, Premise, Verdict
    from daps.asking.goals import Position
    from daps.check.rules import Rules
    from daps.client import Client
    from daps.prove.approach import Approach
    from daps.prove.lessons import Lessons
    from daps.prove.records import Attempt

# ONNX Runtime reports to its makers, unless this is set by the time that it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = [
    "Approach",
    "Attempt",
    "Client",
    "DapsError",
    "Declaration",
    "Formalised",
    "Found",
    "Hit",
    "Lessons",
    "Position",
    "Premise",
    "Rules",
    "Verdict",
    "__version__",
]


_HOMES = {
    "asking.answers": ("Declaration", "Formalised", "Found", "Hit", "Premise", "Verdict"),
    "asking.goals": ("Position",),
    "check.rules": ("Rules",),
    "client": ("Client",),
    "prove.approach": ("Approach",),
    "prove.lessons": ("Lessons",),
    "prove.records": ("Attempt",),
}


def __getattr__(name: str) -> object:
    # Lean runs `daps --version` before each launch, so importing the package stays cheap.
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"daps.{module}"), name)
    raise AttributeError(f"module 'daps' has no attribute {name!r}")
