"""Choosing a model, and what becomes of its failures."""

import time

import pytest
from daps import Approach, DapsError
from daps.prove.choice import chosen_model
from scripted import HANG, KEY, Raw, Scripted, completion, lean, refusal

GOAL, PROOF, WHOLE = "∀ a b : Nat, a + b = b + a", lean("omega"), Approach("whole")


@pytest.fixture(scope="module")
def client(odd_workspace):
    return odd_workspace.client


@pytest.fixture
def configure(tmp_path, monkeypatch):
    def write(text):
        # As an editor on Windows would save it.
        (path := tmp_path / "config.toml").write_text(text, "utf-8-sig", newline="\r\n")
        monkeypatch.setenv("DAPS_CONFIG", str(path))
        return {"DAPS_CONFIG": str(path)}

    return write


def test_it_retries_where_the_api_says_to(client, model):
    times = []
    model.say(
        refusal(500, "down", retry_after_ms="1"),
        lambda _: times.append(time.monotonic()) or refusal(429, "slow down", Retry_After="2"),
        lambda _: times.append(time.monotonic()) or PROOF,
    )
    attempt = client.prove(GOAL, WHOLE)
    assert (attempt.proof, len(attempt.calls)) == ("omega", 1) and times[1] - times[0] >= 2
    assert model.headers[0]["Authorization"] == f"Bearer {KEY}"

    model.say(refusal(400, "use max_completion_tokens", "unsupported_parameter"), PROOF)
    assert client.prove(GOAL, WHOLE).proof and "max_completion_tokens" in model.requests[1]


@pytest.mark.parametrize(
    ("reply", "cause", "requests"),
    [
        (refusal(401, f"Incorrect API key: {KEY}"), "status 401.*Check DAPS_LLM_KEY", 1),
        (refusal(500, "broken", retry_after_ms="1"), "status 500: broken", 4),
        (refusal(429, "wait", Retry_After="60"), "no reply in the .* status 429", 1),
        (HANG, "no reply in the", 1),
        (Raw(200, "<html>"), "sent no chat completion", 1),
        (refusal(200, "Insufficient credits"), "answered: Insufficient credits", 1),
        (refusal(429, "No credit", "insufficient_quota", x_should_retry="false"), "No credit$", 1),
    ],
    ids=range(7),
)
def test_a_failure_is_named_and_the_key_is_not(client, model, reply, cause, requests):
    model.say(reply)
    with pytest.raises(DapsError, match=cause) as raised:
        client.prove(GOAL, Approach("whole", seconds=2))
    assert len(model.requests) == requests and KEY not in str(raised.value)
    kept = [*client.home.glob("records/*"), *client.home.glob("servers/*/*.log")]
    assert len(kept) >= 2 and not any(KEY in path.read_text() for path in kept)


def test_a_key_with_a_line_break_is_not_quoted(client, model, monkeypatch):
    model.say(PROOF)
    monkeypatch.setenv("DAPS_LLM_KEY", f"{KEY}\r\n")
    assert client.prove(GOAL, WHOLE).proof and model.headers[0]["Authorization"] == f"Bearer {KEY}"
    monkeypatch.setenv("DAPS_LLM_KEY", f"{KEY}\n# mine")
    with pytest.raises(DapsError, match="no HTTP header") as raised:
        client.prove(GOAL, WHOLE)
    assert KEY not in str(raised.value)


def test_a_refused_connection(client, model, monkeypatch):
    (gone := Scripted()).close()
    monkeypatch.setenv("DAPS_LLM_URL", gone.url.replace("//", "//user:hunter2@"))
    with pytest.raises(DapsError, match=r"cannot connect to script at 127.*DAPS_LLM_URL") as raised:
        client.prove(GOAL, WHOLE)
    assert "hunter2" not in str(raised.value)


def test_a_prompt_that_is_too_long_is_cut_down(client, model):
    too_long = refusal(400, "the request exceeds the available context size")
    model.say(lambda request: PROOF if len(str(request)) < 1200 else too_long)
    assert client.prove(GOAL, WHOLE).proof and "Nat.add_comm" in model.prompts[-1]
    assert len(model.prompts[0]) > 1200
    model.say(too_long)
    assert "The goal alone is too long" in client.prove(GOAL, WHOLE).error


def test_an_outage_after_a_reply_is_no_failure_of_the_goal(client, model):
    model.say(lean("skip"), refusal(429, "wait", Retry_After="60"))
    with pytest.raises(DapsError, match="status 429"):
        client.prove(GOAL, Approach("whole", seconds=2))


def test_a_stand_in_key_spoils_no_reply_and_a_path_stays_secret(client, model, monkeypatch):
    monkeypatch.setenv("DAPS_LLM_KEY", "o")
    monkeypatch.setenv("DAPS_LLM_URL", model.url.replace("/v1", "/SECRETTOKEN/v1"))
    model.say(completion([{"type": "text", "text": PROOF}]), refusal(404, "No /SECRETTOKEN/v1"))
    assert client.prove(GOAL, WHOLE).proof == "omega"
    with pytest.raises(DapsError, match="/…/v1"):
        client.prove(GOAL, WHOLE)


def test_formats_follow_the_model_and_can_be_edited(client, model, configure, tmp_path):
    model.say(PROOF)
    client.prove(GOAL, WHOLE, model="Goedel-LM/Goedel-Prover-V2-8B")
    (message,) = model.requests[0]["messages"]
    assert message["content"].startswith("Complete the following Lean 4 code:")
    assert model.requests[0]["max_tokens"] == 16384

    configure('[llm]\nformat = "mine.toml"\ntemperature = 0.5\n')
    (tmp_path / "mine.toml").write_text('whole = "$$1 for $goals"')
    client.prove("True", Approach("whole", calls=1))
    assert (model.prompts[1], model.requests[1]["temperature"]) == ("$1 for ⊢ True", 0.5)
    (tmp_path / "mine.toml").write_text('whole = "$gaols"')
    with pytest.raises(DapsError, match="`whole` can have only"):
        client.prove(GOAL, WHOLE)


def test_a_key_goes_only_to_its_own_endpoint(configure):
    named = configure('[llm]\nurl = "https://mine.test/v1"\nmodel = "m"\nkey = "mine"\n')
    assert chosen_model(named | {"DAPS_LLM_MODEL": "other"}).key == "mine"
    assert chosen_model(named | {"DAPS_LLM_URL": "https://theirs.test/v1"}).key == ""
    assert chosen_model(named | {"DAPS_LLM_MODEL": "hf:local"}).url == ""
    assert chosen_model(named | {"DAPS_LLM_MODEL": "none"}) is None
    assert "mine" not in repr(chosen_model(named))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[llm\n", "cannot read"),
        ('[llm]\nmodle = "m"', "no `modle`"),
        ('[llm]\nmodel = "m"\ntimeout = "long"', "must be a number"),
        ('[llm]\nurl = "http://localhost/v1"', "needs a model's name"),
        ('[llm]\nmodel = "m"\nurl = "localhost:80"', "must be like"),
        ("", "`whole` needs a language model"),
    ],
    ids=range(6),
)
def test_a_bad_choice_is_named(configure, text, cause):
    with pytest.raises(DapsError, match=cause):
        chosen_model(configure(text), "whole")
