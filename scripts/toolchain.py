"""
Finds the Lean of `lean-toolchain`, or installs it, and notes its folder for the Makefile. Given the
names of other conda-forge packages, it installs those.
"""

import io
import platform
import shutil
import subprocess
import sys
import tarfile
import urllib.request
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
FOLDER = CHECKOUT / ".toolchain"
VERSION = (CHECKOUT / "lean-toolchain").read_text().strip().rpartition(":v")[2]
MICROMAMBA = "https://conda.anaconda.org/conda-forge/{}/micromamba-2.9.0-0.tar.bz2"
CONDA_PLATFORMS = {
    ("Linux", "x86_64"): "linux-64",
    ("Linux", "aarch64"): "linux-aarch64",
    ("Darwin", "x86_64"): "osx-64",
    ("Darwin", "arm64"): "osx-arm64",
}


def is_suitable(lean: Path) -> bool:
    """Elan's `lean` reads `lean-toolchain`, and fetches that version if it must."""
    if not lean.exists():
        return False
    run = subprocess.run([lean, "--version"], cwd=CHECKOUT, stdout=subprocess.PIPE, text=True)
    return f"version {VERSION}," in run.stdout


def conda_program() -> str:
    for name in ("micromamba", "mamba", "conda"):
        if program := shutil.which(name):
            return program
    subdir = CONDA_PLATFORMS.get((platform.system(), platform.machine()))
    if not subdir:
        sys.exit(f"Install Lean {VERSION} with elan: https://lean-lang.org/install")
    with (
        urllib.request.urlopen(MICROMAMBA.format(subdir)) as response,
        tarfile.open(fileobj=io.BytesIO(response.read())) as archive,
    ):
        archive.extract("bin/micromamba", FOLDER, filter="tar")
    return str(FOLDER / "bin" / "micromamba")


def install(folder: str, *packages: str) -> None:
    print(f"Installing {', '.join(packages)} from conda-forge into {FOLDER}", flush=True)
    options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
    prefix = ["--prefix", str(FOLDER / folder)]
    subprocess.run([conda_program(), "create", *options, *prefix, *packages], check=True)


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    if packages := sys.argv[1:]:
        return install(packages[0], *packages)
    own = FOLDER / "lean" / "bin" / "lean"
    places = [shutil.which("lean"), Path.home() / ".elan" / "bin" / "lean", own]
    lean = next((Path(place) for place in places if place and is_suitable(Path(place))), None)
    if not lean:
        install("lean", f"lean4={VERSION}")
    (FOLDER / "bin-folder").write_text(str((lean or own).parent))


if __name__ == "__main__":
    main()
