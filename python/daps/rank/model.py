"""A trained model on disk: a folder with a manifest and one ONNX file for each network."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import onnxruntime
import xxhash

from daps.errors import DapsError
from daps.jit import Array
from daps.release import PACKAGE

DEFAULT_MODEL = str(PACKAGE / "model" / "default")
# Raised when the layout, a network's graph or the meaning of an input changes.
MODEL_FORMAT = 2
MANIFEST = "model.json"
HUB_PREFIX = "hf:"


def users_model() -> str:
    return os.environ.get("DAPS_MODEL") or DEFAULT_MODEL


class Network:
    """An exported network with one output."""

    def __init__(self, content: bytes) -> None:
        options = onnxruntime.SessionOptions()
        # Lean is using the other cores, and one thread gives the same sums on every run.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            content,
            options,
            providers=["CPUExecutionProvider"],
            # The fused operation is five times slower than the two that it replaces.
            disabled_optimizers=["SkipLayerNormFusion"],
        )
        self._inputs = [given.name for given in self._session.get_inputs()]

    def __call__(self, *inputs: Array) -> Array:
        output: Array = self._session.run(None, dict(zip(self._inputs, inputs, strict=True)))[0]
        return output

    def encode(self, tokens: Array) -> Array:
        """An encoder's vector for each row, whatever the size of the batch."""
        # A batch of one would take another kernel, whose sums differ in the last bit.
        return self(tokens if len(tokens) > 1 else tokens.repeat(2, 0))[: len(tokens)]


def _download(repository: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(repository, allow_patterns=["*.json", "*.onnx"]))
    except (OSError, ValueError) as error:
        raise DapsError(f"cannot load the model {HUB_PREFIX}{repository}: {error}") from error


@dataclass(frozen=True)
class Model:
    name: str
    # The encoder's architecture, if there is one.
    encoder_shape: dict[str, Any] | None
    card: dict[str, Any]
    files: Mapping[str, bytes]

    @classmethod
    def load(cls, name: str = DEFAULT_MODEL) -> Model:
        """`name` is a folder, or `hf:owner/name`. Every file is checked against the manifest."""
        on_hub = name.startswith(HUB_PREFIX)
        folder = _download(name.removeprefix(HUB_PREFIX)) if on_hub else Path(name)
        problem = f"cannot load the model {name}"
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            if (found := manifest["format"]) != MODEL_FORMAT:
                advice = "Update DAPS" if found > MODEL_FORMAT else "Train it again"
                raise DapsError(
                    f"{problem}: its format is {found}, and DAPS reads {MODEL_FORMAT}. {advice}"
                )
            files = {file: (folder / Path(file).name).read_bytes() for file in manifest["files"]}
            for file in ("ranker.onnx", "dependencies.onnx", *files):
                if xxhash.xxh3_128_hexdigest(files[file]) != manifest["files"][file]:
                    raise DapsError(f"{problem}: {file} is damaged. Copy or download it again")
            return cls(name, manifest["encoder"], manifest["card"], files)
        except OSError as error:
            raise DapsError(f"{problem}: {error.filename}: {error.strerror}") from error
        except (ValueError, KeyError, TypeError) as error:
            raise DapsError(f"{problem}: {MANIFEST} is damaged ({error!r})") from error

    def manifest(self) -> bytes:
        digests = {file: xxhash.xxh3_128_hexdigest(content) for file, content in self.files.items()}
        manifest = {"format": MODEL_FORMAT, "files": digests, "encoder": self.encoder_shape}
        return json.dumps(manifest | {"card": self.card}, indent=1).encode() + b"\n"

    def network(self, part: str) -> Network | None:
        content = self.files.get(f"{part}.onnx")
        return Network(content) if content else None

    def for_words(self) -> Model:
        """A model that has no networks for words borrows the packaged ones."""
        return self if "search.onnx" in self.files else Model.load()

    @cached_property
    def tokenizer(self) -> str | None:
        return self.files.get("tokenizer.json", b"").decode() or None
