"""Takes networks from torch to a model folder, and their weights back."""

import logging
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from daps.errors import DapsError
from daps.rank.model import MANIFEST, Model
from daps.storage import new_folder

_HALVED = ":half"
_LARGE = 1 << 17


def _halve_large_weights(graph: onnx.GraphProto) -> None:
    for weight in graph.initializer:
        if weight.data_type == onnx.TensorProto.FLOAT and np.prod(weight.dims) >= _LARGE:
            name, halved = weight.name, numpy_helper.to_array(weight).astype(np.float16)
            weight.CopyFrom(numpy_helper.from_array(halved, name + _HALVED))
            cast = onnx.helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
            graph.node.insert(0, cast)


def to_onnx(network: nn.Module, *example: Tensor, varying_axes: int = 0) -> bytes:
    """The first `varying_axes` of each input may have any size."""
    varying = [dict.fromkeys(range(varying_axes), torch.export.Dim.AUTO) for _ in example]
    # The exporter warns of its own dependencies, which tells a user nothing.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        # Unoptimised, the weights keep their names, and ONNX Runtime optimises anyway.
        program = torch.onnx.export(
            network.cpu().eval(), example, dynamic_shapes=varying, optimize=False, verbose=False
        )
    assert program
    model = program.model_proto
    graph = model.graph
    # The exporter notes the source path of each operation.
    for part in (graph, *graph.node, *graph.value_info, *graph.initializer, *graph.input):
        part.ClearField("metadata_props")
    for function in model.functions:
        for node in function.node:
            node.ClearField("metadata_props")
    _halve_large_weights(graph)
    return model.SerializeToString()  # type: ignore[no-any-return]


def load_weights[Module: nn.Module](network: Module, model: Model, part: str) -> Module:
    """Weights that the network never reads are not in the file, and stay as they are."""
    weights = {
        weight.name.removesuffix(_HALVED): torch.from_numpy(numpy_helper.to_array(weight).copy())
        for weight in onnx.load_from_string(model.files[f"{part}.onnx"]).graph.initializer
    }
    network.load_state_dict(weights, strict=False)
    return network.eval()


def write_model(model: Model, documents: Mapping[str, bytes]) -> None:
    try:
        with new_folder(Path(model.name)) as folder:
            for file, content in {MANIFEST: model.manifest(), **documents, **model.files}.items():
                (folder / file).write_bytes(content)
    except OSError as error:
        raise DapsError(
            f"cannot write the model {model.name} ({error.strerror}). Its checkpoints are kept: "
            "mend that, and run the same command again"
        ) from error
