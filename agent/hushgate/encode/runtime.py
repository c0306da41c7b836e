"""Runs ONNX graphs on the CPU."""

import os
from pathlib import Path

from hushgate.encode.onnx_graphs import repair_block_quantised, without_fixed_sizes
from hushgate.errors import SiteError
from hushgate.support import limits
from hushgate.support.arrays import Floats

# Otherwise it makes a device ID and starts an uploader as it loads; see its Privacy.md.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

FATAL_ONLY = 4

onnxruntime.disable_telemetry_events()  # For a program that loaded it first.


class Network:
    """A graph with one input."""

    def __init__(self, graph: bytes, *, any_size: bool = False) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = FATAL_ONLY
        # One thread leaves the other cores to the camera, and never spins while idle.
        options.intra_op_num_threads = 1
        # An arena would hold on to the memory of the largest picture ever seen.
        options.enable_cpu_mem_arena = not any_size
        try:
            if repaired := repair_block_quantised(graph):
                graph = repaired
                # The weights then become floats once, and not on every run.
                options.add_session_config_entry("session.disable_quant_qdq", "1")
            self._session = onnxruntime.InferenceSession(
                without_fixed_sizes(graph) if any_size else graph,
                options,
                providers=["CPUExecutionProvider"],
            )
            self._input_name = self._session.get_inputs()[0].name
        except Exception:  # onnxruntime's errors share no base class.
            raise _bad_model("is not an ONNX graph that onnxruntime can load") from None

    def run(self, batch: Floats, outputs: list[str] | None = None) -> list[Floats]:
        try:
            results: list[Floats] = self._session.run(outputs, {self._input_name: batch})
        except Exception:
            raise _bad_model(f"does not take {batch.shape} or lacks an expected output") from None
        return results


def read_model(path: Path, advice: str) -> bytes:
    try:
        if path.stat().st_size > limits.MODEL_BYTES:
            raise SiteError("bad_model", f"{path} is over {limits.MODEL_BYTES >> 20} MiB.")
        return path.read_bytes()
    except OSError as error:
        problem = f"Cannot read the model {path}: {error.strerror}."
        raise SiteError("model_missing", problem, advice) from None


def _bad_model(fault: str) -> SiteError:
    return SiteError("bad_model", f"A model {fault}.", "Check the files in the model folder.")
