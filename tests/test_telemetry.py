"""Libraries that report their use by default must not do so for DAPS."""

import os
import subprocess
import sys

SHOW = """
import os, sys, daps
print("onnxruntime" in sys.modules, os.environ["ORT_DISABLE_TELEMETRY"])
import daps.cluster.connection
from ray._common.usage.usage_lib import usage_stats_enabled
print(usage_stats_enabled())
"""


def test_onnx_runtime_and_ray_are_told_not_to_report():
    environment = os.environ | {"RAY_USAGE_STATS_ENABLED": "1"}
    del environment["ORT_DISABLE_TELEMETRY"]
    shown = subprocess.check_output([sys.executable, "-c", SHOW], env=environment, text=True)
    assert shown.split() == ["False", "1", "False"]
