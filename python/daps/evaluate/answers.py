"""Asks selectors about a module's goals: through the tactic's path, or offline."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from daps.client import Client
from daps.evaluate.corpus import Corpus, Goal
from daps.jit import Array
from daps.library.modules import Import, Outline
from daps.rank.dependencies import DependencyRanking, rank_dependencies
from daps.rank.model import Model
from daps.rank.ranker import Ranker, Ranking

COUNT = 32


class Answer(NamedTuple):
    names: Sequence[str] = ()
    scores: Sequence[float] = ()
    milliseconds: float = 0.0
    error: str | None = None


class Question(NamedTuple):
    name: str
    step: int | None
    selectors: Sequence[str]


class Offline:
    """DAPS without Lean or a server."""

    def __init__(self, model: Model, corpus: Corpus) -> None:
        self.ranker, self.dense, self._view = Ranker(model), corpus.dense_index(model), corpus.view

    def answer(self, goal: Goal, stated: Array | None = None) -> Answer:
        """While the corpus's view shows the goal's past. With `stated`, definitions count too."""
        started = time.perf_counter()
        lemmas = self.ranker.rank(self._view, goal.tree, self.dense)
        ranking: Ranking | DependencyRanking = lemmas
        if stated is not None:
            ranking = rank_dependencies(self.ranker, lemmas, stated)
        page, _ = ranking.page(0, COUNT)
        milliseconds = 1000 * (time.perf_counter() - started)
        return Answer([s.name for s in page], [s.score for s in page], milliseconds)


def answer_by_replay(
    client: Client, outline: Outline, questions: Sequence[Question], definitions: bool
) -> list[dict[str, Answer] | None]:
    """Each selector's answer; none for a theorem that cannot be stated before its own command."""
    task = {"goals": [q._asdict() for q in questions], "count": COUNT, "definitions": definitions}
    missing = Answer(error="the replay did not reach this theorem")
    answers: list[dict[str, Answer] | None] = [
        dict.fromkeys(q.selectors, missing) for q in questions
    ]
    for result in client.project.replay("Replay", outline, task, client.home, Import("Daps")):
        given, asked = result["answers"], questions[result["goal"]].selectors
        answers[result["goal"]] = given and {
            s: Answer(**a) for s, a in zip(asked, given, strict=True)
        }
    return answers
