"""
Runs `daps train` in a fork of a process that has loaded torch and its exporter, which spares each
run ten seconds.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["trainer_preload"])


def _main(arguments, folder, environment, outputs):
    import torch
    from daps.cli.main import main

    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    torch.set_num_threads(int(environment["OMP_NUM_THREADS"]))
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = ["daps", *map(str, arguments)]
    main()


def start(arguments, folder, environment, outputs=()):
    """`outputs` are files for stdout and stderr."""
    process = _FORKS.Process(target=_main, args=(arguments, folder, environment, outputs))
    process.start()
    return process


def run(arguments, folder, environment):
    with tempfile.TemporaryDirectory() as scratch:
        outputs = [Path(scratch, name) for name in ("stdout", "stderr")]
        process = start(arguments, folder, environment, outputs)
        process.join(600)
        process.kill()
        printed = (path.read_text(encoding="utf-8") for path in outputs)
        return subprocess.CompletedProcess(arguments, process.exitcode, *printed)
