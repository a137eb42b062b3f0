"""What this release consists of: its version and its Lean sources."""

import re
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
# A wheel carries the Lean sources inside the package; a checkout has them at its root.
LEAN_SOURCES = PACKAGE / "lean" if (PACKAGE / "lean").is_dir() else PACKAGE.parents[1] / "lean"

_declarations = (LEAN_SOURCES / "Daps" / "Version.lean").read_text(encoding="utf-8")
VERSION: str = re.findall(r'Daps\.version : String := "(.+)"', _declarations)[0]
PROTOCOL = int(re.findall(r"Daps\.protocolVersion : Nat := (\d+)", _declarations)[0])
