"""What must hold for every seed. CI tries a few, and `make stress` many."""

import json
import re

import xxhash
from daps.library.indexer import Indexer
from daps.library.lemmas import user_name
from generated import Library, Module, home_beside, indexed, local_server, opened, records


def _described(file):
    keys = [xxhash.xxh3_64_digest(repr(record).encode()) for record in file]
    return {"file": b"".join(keys), "lemmas": [*map(list, zip(keys, file, strict=True))]}


def _edit_file(file, spare, random):
    """Deletes, reorders, restates or adds a lemma of the open file."""
    place, other = random.randrange(len(file) + 1), random.choice(spare)
    match random.randrange(5) if place < len(file) else None:
        case 0:
            del file[place]
        case 1:
            random.shuffle(file)
        case 2:
            file[place] = [*file[place][:3], *other[3:]]
        case _:
            name = f"mine{random.getrandbits(32)}"
            file.insert(place, [name, xxhash.xxh3_64_digest(name.encode()), *other[2:]])


def check_updates_equal_a_fresh_index(folder, shared_home, seed, steps):
    library = Library(folder / "library", seed, size=4).build()
    home = home_beside(shared_home, folder / "home")
    kept, file, random = local_server(home), [], library.random
    spare = [record for name, record in records(library, home).items() if "lemma" in name]
    for step in range(steps):
        # A server that has seen the earlier state, and many states of the open file.
        rank = opened(kept, library)
        for _ in range(12):
            _edit_file(file, spare, random)
            rank(random.choice(spare)[3], **_described(file))
        if step % 3 == 1:
            library.flip_binder()
        for _ in range(3):
            library.edit()
        library.build()
        headers = [Module(m, library.new_imports(m, [*library.modules])) for m in (False, True)]
        headers.append(None)
        goals = [record[3] for record in random.sample(spare, 4)]

        def answers(server, headers=headers, goals=goals):
            ranks = (opened(server, library, header) for header in headers)
            return [rank(goal, **_described(file)) for rank in ranks for goal in goals]

        new_home = home_beside(shared_home, folder / f"fresh{step}")
        updated = answers(kept)
        assert all(updated) and updated == answers(local_server(new_home))
        assert indexed(library, Indexer(home)) == indexed(library, Indexer(new_home))


def _accepted_by_lean(library, name):
    """For each lemma of a module, the names that Lean resolves just above it."""
    module = library.modules[name]
    everything = [lemma.name for other in library.modules.values() for lemma in other.lemmas]
    lines, asked = library.header(module), {}
    for lemma, declaration in zip(module.lemmas, library.declarations(module), strict=True):
        for candidate in everything:
            lines.append(f"#check @{candidate}")
            asked[len(lines)] = lemma.name, candidate
        lines.append(declaration)
    messages = map(json.loads, library.lean(name, "\n".join(lines), "--json").stdout.splitlines())
    accepted = {lemma.name: set() for lemma in module.lemmas}
    for message in messages:
        if message["severity"] == "information":
            place, candidate = asked[message["pos"]["line"]]
            accepted[place].add(candidate)
    return accepted


def check_the_server_sees_what_lean_sees(folder, shared_home, seed):
    """Lean filters the server's names once more, which here cannot hide a fault."""
    library = Library(folder / "library", seed, size=7).build()
    home = home_beside(shared_home, folder / "home")
    server, known = local_server(home), records(library, home)
    for name, module in library.modules.items():
        rank = opened(server, library, module, is_built=True, module=name)
        for place, accepted in _accepted_by_lean(library, name).items():
            _, name_id, _, goal, *_ = known[place]
            suggested = {user_name(found) for found, _ in rank(goal, before=name_id)}
            assert suggested - {"root", "cite"} == accepted, (name, place)


def check_the_tactic_shows_what_lean_accepts(workspace, seed):
    library = Library(workspace.folder, seed, size=5).build()
    is_module = seed % 2 == 0
    file = Module(is_module, library.new_imports(is_module, [*library.modules]))
    file.lemmas = [library.new_lemma() for _ in range(3)]
    library.modules["Main"] = file
    lines = [line.replace("prelude", "import Daps") for line in library.header(file)]
    lines += [
        declaration.replace(":= cite", ":= by daps_select 200; exact cite")
        for declaration in library.declarations(file)
    ]
    messages = workspace.infos("\n".join(lines), "Main", "-Dlinter.unusedVariables=false")
    shown = [set(re.findall(r"^(\S*lemma\d+\S*) :", text, re.MULTILINE)) for text in messages]
    assert shown == list(_accepted_by_lean(library, "Main").values())
