"""The pretrained sentence encoder, which knows the paraphrases that no glossary lists."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xxhash
from tokenizers import Tokenizer

from daps.errors import DapsError
from daps.jit import Array
from daps.rank.model import Network

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
WIDTH = 384
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_MARKUP = re.compile(r"[`$*{}\\_]")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[a-z])\.(?=\w)")


def _download(file: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(REPOSITORY, file)
    return Path(cached if isinstance(cached, str) else hf_hub_download(REPOSITORY, file))


class SentenceEncoder:
    """Raises `DapsError` if it is switched off or cannot be had."""

    def __init__(self) -> None:
        folder = os.environ.get("DAPS_SENTENCES")
        if folder == "none":
            raise DapsError("DAPS_SENTENCES is `none`")
        # The hub's client, ONNX Runtime and the tokenizer share no narrower kind of error.
        try:
            network, tokenizer = (Path(folder, f) if folder else _download(f) for f in _FILES)
            content = network.read_bytes()
            self._network, self._tokenizer = Network(content), Tokenizer.from_file(str(tokenizer))
        except Exception as error:
            cause = str(error).partition("\n")[0]
            raise DapsError(f"{folder or REPOSITORY} cannot be loaded: {cause}") from error
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self.digest = xxhash.xxh3_64_hexdigest(content)

    def encode(self, texts: Sequence[str], tokens: int = 128) -> Array:
        """A unit vector for the first `tokens` of each text."""
        vectors = np.zeros((len(texts), WIDTH), np.float32)
        # One at a time, or a quantised network would scale each text by the others of its batch.
        for text, out in zip(texts, vectors, strict=True):
            plain = _CAMEL_CASE.sub(" ", _MARKUP.sub(" ", text[: 10 * tokens]))
            *start, end = self._tokenizer.encode(plain).ids
            ids = np.array([[*start[: tokens - 1], end]])
            out[:] = self._network(ids, np.ones_like(ids), np.zeros_like(ids))[0].sum(0)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)  # type: ignore[no-any-return]
