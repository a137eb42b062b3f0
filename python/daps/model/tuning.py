"""Fine-tunes a language model on steps: the loss is on each thought and tactic, not the prompt."""

import json
import random
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import torch
import transformers

from daps import storage
from daps.progress import OnProgress
from daps.prove.local import load, prompt_ids

_BATCH = 8
_WARM_UP = 0.1


def fine_tune(
    base: str,
    steps: Sequence[Sequence[str]],
    output: Path,
    epochs: int,
    rate: float,
    seed: int,
    on_progress: OnProgress,
) -> None:
    """Writes the new folder `output`, with each epoch's mean loss in `losses.json`."""
    torch.manual_seed(seed)
    tokenizer, model = load(base, torch.float32)
    examples = [
        (
            prompt_ids(tokenizer, json.loads(prompt)),
            [*tokenizer(reply, add_special_tokens=False).input_ids, tokenizer.eos_token_id],
        )
        for prompt, reply in steps
    ]
    starts, shuffler = range(0, len(examples), _BATCH), random.Random(seed)
    total = epochs * len(starts)
    optimizer = torch.optim.AdamW(model.train().parameters(), rate, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, int(_WARM_UP * total), total)
    losses: list[list[float]] = [[] for _ in range(epochs)]
    for epoch in range(epochs):
        shuffler.shuffle(examples)
        for number, start in enumerate(starts):
            on_progress("fine-tuning", epoch * len(starts) + number, total)
            # One at a time: prompts differ too much in length to be padded.
            for prompt, reply in (batch := examples[start : start + _BATCH]):
                tokens = torch.tensor([prompt + reply], device=model.device)
                # Many CPUs lack bfloat16, and emulating it is far slower than float32.
                with torch.autocast("cuda", torch.bfloat16, enabled=model.device.type == "cuda"):
                    logits = model(
                        tokens[:, :-1], logits_to_keep=len(reply), use_cache=False
                    ).logits
                loss = torch.nn.functional.cross_entropy(
                    logits[0].float(), tokens[0, len(prompt) :]
                )
                (loss / len(batch)).backward()
                losses[epoch].append(loss.item())
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
    with storage.new_folder(output) as draft:
        model.to(torch.bfloat16).save_pretrained(draft)
        tokenizer.save_pretrained(draft)
        (draft / "losses.json").write_text(json.dumps([round(fmean(own), 3) for own in losses]))
