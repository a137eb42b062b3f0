"""
Grows a built project into a larger one, to time DAPS on: generate.py PROJECT FOLDER --theorems N.

The new modules copy the project's. Each copy of a theorem has a hypothesis of its module's own,
and cites what the original does. They are compiled files with no source, and no real proofs.
"""

import argparse
from graphlib import TopologicalSorter
from pathlib import Path

from daps import Client
from daps.library.indexer import Indexer, Progress
from daps.library.lemmas import is_plumbing
from daps.library.modules import components
from daps.project import run


def generate(client: Client, roots: list[str], folder: Path, theorems: int) -> None:
    project = client.project
    Indexer(client.home).refresh(
        project.search_path, roots or project.modules(), found := Progress()
    )
    imports = {module: outline.imported for module, outline in found.outlines.items()}
    own = set(project.modules())
    order = [
        m for m in TopologicalSorter(imports).static_order() if m in own and not is_plumbing(m)
    ]
    (built := folder / ".lake/build/lib/lean").mkdir(parents=True)
    (folder / "lakefile.toml").write_text('name = "generated"\n')
    (project.folder / "lean-toolchain").copy_into(folder)
    for library in map(Path, project.search_path):
        for entry in library.glob("*") if not (library / "Init.olean").exists() else ():
            (built / entry.name).symlink_to(entry)
    program = Path(__file__).with_name("Generate.lean").absolute()
    command = ["lake", "env", "lean", "--run", str(program), str(built), str(theorems)]
    for module in run(command, project.folder, "\n".join(order)).split():
        # DAPS passes over a project's modules that have no source.
        source = folder / f"{'/'.join(components(module))}.lean"
        source.parent.mkdir(parents=True, exist_ok=True)
        source.touch()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("project", help="a built Lake project")
    parser.add_argument("folder", type=Path, help="the new project")
    parser.add_argument("--theorems", type=int, required=True, help="how many to add")
    parser.add_argument(
        "--modules", nargs="+", default=[], help="copy only these and their imports"
    )
    arguments = parser.parse_args()
    with Client(arguments.project) as client:
        generate(client, arguments.modules, arguments.folder.absolute(), arguments.theorems)


if __name__ == "__main__":
    main()
