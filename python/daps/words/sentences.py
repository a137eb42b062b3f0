"""The pretrained sentence encoder, which knows the paraphrases that no glossary lists."""

import os
from collections.abc import Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path

import numpy as np
import xxhash
from tokenizers import Tokenizer

from daps.errors import DapsError
from daps.jit import Array
from daps.rank.model import Network
from daps.words.terms import spoken

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
# The networks that rank have learned the cosines of this very file.
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_DOWNLOAD_SECONDS = 90
WIDTH = 384
_BATCH = 24
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")


def _download(file: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import close_session, hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(REPOSITORY, file, revision=_REVISION), str):
        return Path(cached)
    # The hub's own limits are for each chunk, and a trickle never meets them.
    with ThreadPool(1) as daemon:
        options = {"revision": _REVISION, "token": False}
        job = daemon.apply_async(hf_hub_download, (REPOSITORY, file), options)
        job.wait(_DOWNLOAD_SECONDS)
        close_session()
        if not job.ready():
            raise TimeoutError(f"its download takes more than {_DOWNLOAD_SECONDS} s")
        return Path(job.get())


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
        """A unit vector for the first `tokens` of each text. Its last bits depend on the others."""
        vectors = np.zeros((len(texts), WIDTH), np.float32)
        read = (self._tokenizer.encode(spoken(text[: 10 * tokens])).ids for text in texts)
        cut = [[*start[: tokens - 1], end] for *start, end in read]
        lengths = np.array([len(ids) for ids in cut])
        for length in np.unique(lengths):
            places = np.flatnonzero(lengths == length)
            for some in np.split(places, range(_BATCH, len(places), _BATCH)):
                ids = np.array([cut[place] for place in some])
                vectors[some] = self._network(ids, np.ones_like(ids), np.zeros_like(ids)).sum(1)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
