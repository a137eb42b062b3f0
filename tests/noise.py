"""Seeded bad input, and DAPS's text parsers as functions that check what they return."""

import json
import random
from contextlib import suppress

import numpy as np
from daps import DapsError
from daps.asking.goals import described
from daps.blueprint.mining import mine
from daps.blueprint.wording import references, wording_of
from daps.evaluate.problems import read_problems
from daps.leandojo import printed
from daps.library import terms
from daps.prove import replies
from daps.prove.prompts import preceding

COMMON = ["\n", " ", "\r\n", "\t", "a", "a ", "A.b ", "1", ".", ",", "(", ")", "[", "]", "{", "}"]
COMMON += ['"', "\\", "\0", "\ufeff", "𝔸"]
_WORDS = """∀ ∃ ∑ fun let have if then else in match with by := => : → ↔ = ∈ + - ^ ¬ ↑ ↥ @ | ‖ ⟨ ⟩
// <| →ₗ[ ⁻¹ Type Prop ⊢ ✝ ?m theorem example def private open <;> sorry"""
LEAN = COMMON + [f"{word} " for word in _WORDS.split()]
LEAN += ["/-", "-/", "/--", "--", "@[", "«", "»", ".{", ".a", "\n⊢ ", "\nh : ", "\ntheorem a "]
LEAN += ["\n@[", "\n/--", "\n| a =>", "\nimport A", "\nprivate", "∑ a b c ∈ ", "∀ a b : "]
STATE = [
    *LEAN,
    "Nat ",
    "List.map ",
    ".map ",
    ".succ",
    ".1",
    "xs ",
    "f ",
    "∉ ",
    "⇑",
    "_root_.",
    "own ",
]
STATE += ["[a,a,a,a,a,a,a,", "{a,a,a,a,a,a,a,a,", "(f : Nat → Nat) ", "{a // ", "DFunLike.coe "]
REPLY = [*LEAN, "`", "```", "```lean\n", "<think>", "</think>"]
TAGGED = [*LEAN, "@[blueprint]", "@[blueprint ", "attribute [blueprint] ", "(uses := [", "])"]
TAGGED += ["\nnamespace A", "\nend A", "\nblueprint_comment ", "sorry_using [", "(proof := "]
_COMMANDS = r"""begin{lemma} end{lemma} begin{lemma}[ begin{lemma}[{ begin{proof} end{proof} begin{
begin{itemize} end{itemize} begin{comment} begin{equation} label{a} label{ uses{a} uses{ lean{A}
leanok proves{a} section{ section[ input{web} input{ iffalse iftrue else fi newcommand{\a}{ def\a
newenvironment{a}{ newtheorem{ verb| verb[ url{ ref{ ref[ emph inputleannode{a} [ ( \ """
LATEX = [*COMMON, "%", "$", *(f"\\{command}" for command in _COMMANDS.split())]


def jumbles(pieces, count):
    rng = random.Random(0)
    for _ in range(count):
        # A few kinds of piece meet each other in more ways than many do.
        some = rng.sample(pieces, rng.choice([3, 8, len(pieces)]))
        yield "".join(rng.choices(some, k=rng.randrange(80)))


def mutated(rng, content):
    """With a few bytes changed, dropped, added or repeated."""
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(content) + 1)
        new = rng.choice([b"", rng.randbytes(1), bytes([rng.randrange(16)]), content[at : at + 7]])
        content[at : at + rng.randrange(2)] = new
    return bytes(content)


def random_term(rng, depth=4):
    """A term as `docs/protocol.md` allows it, of few symbols so that terms match each other."""
    tag = rng.choice([1, 2, 13, 14, 15, 4, 5, 6, 7] * (depth > 0) + [3, 3, 8, 9, 10, 11])
    symbol, index = rng.randrange(3).to_bytes(4), rng.choice([0, 1, 2, 0xFFFF]).to_bytes(2)
    kind = rng.choice([b"", b"", bytes([12, 5]), bytes([12, 1]) + symbol])

    def children(count):
        return b"".join(random_term(rng, depth - 1) for _ in range(count))

    match tag:
        case 3:
            rest = index
        case 4:
            rest = index + children(rng.randint(1, 2)) + b"\0"
        case 5 | 6:
            rest = children(2)
        case 7:
            rest = kind + children(1)
        case 8:
            rest = symbol
        case 9 | 10 | 11:
            rest = b""
        case _:
            rest = symbol + kind + children(rng.randrange(4)) + b"\0"
    return bytes([tag]) + rest


def in_file(*statements):
    """The fields of a request whose file has these, with odd flags. All use the first."""
    keys = [random.Random(statement).randbytes(8) for statement in statements]
    lemmas = [
        [key, [f"own_{key.hex()}", key, key[0] & 49, statement, keys[0], ""]]
        for key, statement in zip(keys, statements, strict=True)
    ]
    return {"file": b"".join(keys), "lemmas": lemmas}


def _is_term(term):
    assert len(term) <= terms.MAX_TERM_BYTES
    assert len(terms.parse(np.frombuffer(bytearray(term), np.uint8)))


def read_printed(text, folder):
    _is_term(printed.read_state(text))
    _is_term(printed.read_state(f"⊢ {text}"))
    _is_term(printed.read_declaration(f"theorem a {text}")[1])


def read_goal(text, folder):
    for goal in (text, f"{text}\n⊢ {text[:100]}"):
        with suppress(DapsError):
            assert isinstance(described(goal, True)["statement"], str)


def read_reply(text, folder):
    for reply in (text, f"theorem a {text}"):
        assert all(step.strip() for step in replies.steps_of(replies.tactics_of(reply, text)))
    assert len(preceding(text)) <= len(text)


def read_problem(text, folder):
    entry = {"name": "a", "formal_statement": text, "header": text}
    quoted = text.replace('"', '""')
    files = [("a.jsonl", text), ("a.jsonl", json.dumps(entry)), ("a.csv", text)]
    for name, content in [*files, ("a.csv", f'Lean Statement\n"{quoted}"')]:
        (folder / name).write_bytes(content.encode())
        with suppress(DapsError):
            for problem in read_problems(folder / name, "all"):
                assert isinstance(problem.name, str) and problem.position().text


def _mine(folder, files):
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
    nodes = mine(folder).nodes
    assert {used for node in nodes for used in node.uses} <= {node.label for node in nodes}
    for node in nodes:
        references(node.statement), wording_of(node, None)


def read_latex(text, folder):
    _mine(folder, {"web.tex": f"\\begin{{lemma}}\\label{{b}}{text}\\end{{lemma}}"})


def read_tagged(text, folder):
    lean = f"@[blueprint] theorem b : True := {text}"
    _mine(folder, {"lakefile.lean": "require LeanArchitect", "A.lean": lean})


PARSERS = {
    read_printed: LEAN,
    read_goal: LEAN,
    read_reply: REPLY,
    read_problem: LEAN,
    read_latex: LATEX,
    read_tagged: TAGGED,
}
