"""Kills indexing, serving and `--fix`. Each goes on until `kills` have hit, and returns a tally."""

import itertools
import random
import signal
import stat
import time
from collections import Counter
from contextlib import ExitStack
from multiprocessing.connection import wait
from types import SimpleNamespace
from unittest import mock

import victims
from daps import DapsError
from daps.check import fixes
from daps.check.journal import Journal
from daps.check.survey import Edit, Surveyed
from daps.check.targets import build, build_targets
from daps.discovery import ServerFiles
from daps.library.indexer import Indexer
from daps.library.packs import read_pack
from daps.project import Project
from daps.rank.model import DEFAULT_MODEL
from daps.server.loop import serve
from daps.server.protocol import Connection
from generated import Library, home_beside, indexed, local_server, opened, records


def saving_everything():
    """A tiny library then has a snapshot, vectors and a lexicon on disk, as Mathlib does."""
    stack = ExitStack()
    for limit in (
        "library.store._MAX_LINKS",
        "rank.dense._WORTH_SAVING",
        "words.searcher._WORTH_SAVING",
    ):
        stack.enter_context(mock.patch(f"daps.{limit}", 0))
    return stack


def cache_files(home):
    return sorted(p for p in home.glob("index/**/*") if p.is_file() and p.suffix != ".part")


def _assert_no_torn_file(home):
    for path in cache_files(home):
        read_pack(path)


def index(library, home):
    indexed(library, Indexer(home))


def while_indexing(folder, shared_home, seed, kills):
    library, chance, tally = Library(folder / "library", seed), random.Random(seed), Counter()
    home = home_beside(shared_home, folder / "home")
    while tally["kills"] < kills:
        if tally["runs"] % 8 == 0:
            library.edit()
            fresh = home_beside(shared_home, folder / f"fresh{tally['runs']}")
            expected = indexed(library.build(), Indexer(fresh))
        for path in cache_files(home):
            if chance.random() < 0.8:
                path.unlink()
        victim = victims.start(victims.moment(chance, 24, 0.05), index, library, home)
        tally.update(runs=1, kills=victims.was_killed(victim))
        _assert_no_torn_file(home)
        assert indexed(library, Indexer(home)) == expected
        victims.end_orphans(victim)
    return tally + Counter(drafts=len(list(home.glob("index/*/*.part"))))


def _serve(home):
    with saving_everything():
        serve(ServerFiles(home), DEFAULT_MODEL, "cpu", 600)


def _keep_asking(home, server, library, goals, answers):
    files = ServerFiles(home)
    while not (address := files.address()) or address.pid != server:
        time.sleep(0.005)
    try:
        with Connection(address, 600) as connection:
            while True:
                rank = opened(connection.request, library)
                for goal in goals:
                    answers.send(rank(goal))
    except DapsError:
        # An error is a fault only of a server that lives.
        time.sleep(5)
        if files.is_running():
            raise
        signal.pause()


def while_serving(folder, shared_home, seed, kills):
    """A kill comes as the server starts, loads and saves, or else in a stream of queries."""
    library, chance, tally = Library(folder / "library", seed), random.Random(seed), Counter()
    home = home_beside(shared_home, folder / "home")
    goals = [record[3] for record in records(library.build(), home).values()][:5]

    def answers(home):
        with saving_everything():
            return [*map(opened(local_server(home), library), goals)]

    expected = answers(home)
    while tally["kills"] < kills:
        if tally["kills"] % 10 == 9:
            library.edit()
            library.build()
            expected = answers(home_beside(shared_home, folder / f"fresh{tally['kills']}"))
        for path in cache_files(home):
            if path.suffix != ".shard" and chance.random() < 0.5:
                path.unlink()
        server = victims.start(victims.moment(chance, 70, 0.01), _serve, home)
        replies, sending = victims.processes.Pipe(duplex=False)
        client = victims.start(None, _keep_asking, home, server.pid, library, goals, sending)
        answered = 0
        for right in itertools.islice(itertools.cycle(expected), chance.randint(1, 12)):
            if replies in wait([replies, server.sentinel, client.sentinel]):
                assert replies.recv() == right
                answered += 1
        time.sleep(0.01 * chance.random())
        for process in (server, client):
            process.kill()
        assert victims.was_killed(server) and victims.was_killed(client)
        victims.end_orphans(server)
        tally.update(runs=1, kills=1, answers=answered, among_queries=answered > 0)
        assert not ServerFiles(home).is_running()
        _assert_no_torn_file(home)
        assert answers(home) == expected
    return tally


# `Lib.Heir` gets `lent` through the import that `Lib.Top` could do without, so dropping that
# breaks the build, and `--fix` has to retreat.
FIXABLE = {
    "Daps.lean": "prelude\naxiom lent : Prop\n",
    "Lib.lean": "prelude\nimport Lib.Heir\ntheorem last : P := gap\n",
    "Lib/Top.lean": "prelude\r\nimport Daps\r\naxiom P : Prop\r\naxiom gap : P\r\n"
    "axiom proof : P\r\ntheorem été : P := gap\r\n",
    "Lib/Heir.lean": "prelude\nimport Lib.Top\ndef mine := lent\ntheorem two : P := gap\n",
}


def planned_fixes(workspace):
    """What `daps check --fix` has in hand once the proofs are found."""
    workspace.lake_project(FIXABLE, targets='[[lean_lib]]\nname = "Daps"\n')
    project = Project.find(workspace.folder)
    targets, files = build_targets(project, workspace.home, []), []
    for module in targets.modules:
        content = module.source.read_bytes()
        *above, last = content.decode().splitlines()
        span = [len(above) + 1, len(last) - len("gap"), len(above) + 1, len(last)]
        edits = [Edit(span, "proof", SimpleNamespace())] * last.endswith("gap")
        files.append(Surveyed(module, content, edits=edits))
    return project, targets, fixes.plan(project, workspace.home, targets, files)


def whole_versions(text):
    proved = text.replace(":= gap", ":= proof")
    return {version.encode() for version in (text, proved, proved.replace("import Daps\r\n", ""))}


def while_fixing(workspace, seed, kills):
    project, targets, planned = planned_fixes(workspace)
    chance, tally = random.Random(seed), Counter()
    assert any(fix.drops_import for fix in planned)
    (workspace.folder / "Lib.lean").chmod(0o640)
    while tally["kills"] < kills:
        workspace.write(FIXABLE)
        victim = victims.start(
            victims.moment(chance, 38, 0.1), fixes.write, project, targets, planned
        )
        tally.update(runs=1, kills=victims.was_killed(victim))
        victims.end_orphans(victim)
        for file, text in FIXABLE.items():
            assert (workspace.folder / file).read_bytes() in whole_versions(text)
        assert stat.S_IMODE((workspace.folder / "Lib.lean").stat().st_mode) == 0o640
        tally.update(put_back=bool(Journal(project).recover()))
        build(project, targets.names)
    return tally
