"""Processes that die of SIGKILL at a seeded moment of their work."""

import itertools
import multiprocessing
import os
import signal
import sys
import threading
from contextlib import suppress

# Children fork from a process that has done the imports, so that no kill is wasted on those.
processes = multiprocessing.get_context("forkserver")
PRELOADED = ["__main__", "kills", "daps.server.loop"]
_ACTS = {"os.rename", "os.remove", "os.rmdir", "os.chmod", "subprocess.Popen", "mmap.__new__"}


def moment(random, acts, seconds, on=""):
    """
    Just before one of the first `acts` on files and processes, or up to `seconds` after it. Only
    those count that have `on` in their name.
    """
    return random.randrange(acts), random.choice([0, seconds * random.random() ** 2]), on


def _doomed(when, job, arguments):
    os.setsid()
    (act, delay, on), acts, own = when or (-1, 0, ""), itertools.count(), os.getpid()
    die = threading.Timer(delay, os.kill, (own, signal.SIGKILL))
    die.daemon = True

    def watch(event, details):
        is_act = event in _ACTS or (event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR))
        if is_act and on in str(details[0]) and os.getpid() == own and next(acts) == act:
            die.start() if delay else die.run()

    sys.addaudithook(watch)
    job(*arguments)
    # So a process that is found killed had not finished.
    os._exit(0)


def start(when, job, *arguments):
    # Not at import, since other tests have a list of their own. Their process serves too.
    processes.set_forkserver_preload(PRELOADED)
    process = processes.Process(target=_doomed, args=(when, job, arguments))
    process.start()
    return process


def was_killed(process):
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return bool(process.exitcode)


def end_orphans(process):
    """Ends what a dead victim has started."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
