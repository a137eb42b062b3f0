"""What each fork of `trainer` would otherwise load for itself."""

import torch
from daps.model.export import to_onnx
from daps.rank.model import Model
from daps.rank.ranker import Ranker
from daps.rank.warmup import warm_up

# A pool of OpenMP threads would not survive the fork.
torch.set_num_threads(1)
to_onnx(torch.nn.Linear(1, 1), torch.zeros(1, 1))
warm_up(Ranker(Model.load()))
