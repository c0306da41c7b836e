"""Runs ONNX graphs on the CPU, and a DPN's last layer, whether trained or random."""

import os
from functools import cache
from pathlib import Path

import numpy as np

from hushgate.crypto import sodium
from hushgate.encode.onnx_graphs import repair_block_quantised, without_fixed_sizes
from hushgate.errors import SiteError
from hushgate.rcph import CODE_BITS
from hushgate.support import limits
from hushgate.support.arrays import Floats

# Otherwise it makes a device ID and starts an uploader as it loads; see its Privacy.md.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

SEED = b"hushgate dense layer, version 1\0"
HEAD_FILE = "head.onnx"

FATAL_ONLY = 4


class Head:
    """A DPN's trained last layer: a graph that ends in 1024 logits a row."""

    def __init__(self, graph: bytes) -> None:
        self.network = Network(graph)

    def __call__(self, rows: Floats) -> Floats:
        logits = self.network.run(rows)[0]
        is_whole = logits.shape == (len(rows), CODE_BITS) and np.isfinite(logits).all()
        if not (is_whole and logits.any(axis=1).all()):
            raise SiteError("bad_model", "A network's output is wrong.", "Export it again.")
        return logits


@cache
def random_hyperplanes(features: int) -> Floats:
    """Return the fixed, public last layer: (features, 1024). Orthogonal blocks keep cosines."""
    width = min(features, CODE_BITS)
    shape = (2, -(-CODE_BITS // width), features, width)
    uniform = (sodium.seeded_words(SEED, int(np.prod(shape))).reshape(shape) + 0.5) / 2**32
    normal = np.sqrt(-2 * np.log(uniform[0])) * np.cos(2 * np.pi * uniform[1])  # Box-Muller
    q, r = np.linalg.qr(normal)
    # LAPACK builds may choose other signs; a positive diagonal makes the result unique.
    q *= np.sign(np.diagonal(r, axis1=1, axis2=2))[:, None, :]
    planes = np.hstack(list(q))[:, :CODE_BITS].astype(np.float32)
    planes.flags.writeable = False  # Every caller shares it.
    return planes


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
            taken = self._session.get_inputs()[0]
            self._input_name, self.input_shape = taken.name, tuple(taken.shape)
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
