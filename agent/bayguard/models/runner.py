"""Loads a model's folder, checks it against its manifest, and runs its graphs."""

import contextlib
import hashlib
import math
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from bayguard.errors import ModelError, mistakes
from bayguard.models.manifest import FILE_NAME, Contract, GraphEntry, Manifest

BUNDLED = Path(__file__).parent / "bundled"
LARGEST_FILE_BYTES = 32 << 20

Array = NDArray[np.float32]
M = TypeVar("M", bound=Manifest)


class Graph:
    """An ONNX graph whose inputs and outputs are tables, with one independent case a row."""

    def __init__(self, onnx: bytes) -> None:
        import onnxruntime  # most commands need no model, and it is half of their memory

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # idle worker threads would spin
        options.enable_cpu_mem_arena = False  # it would keep the largest batch's memory
        options.log_severity_level = 4  # it raises what it would log
        # A graph may name files that hold its weights. Nothing lies under this path.
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", os.devnull
        )
        self._session = onnxruntime.InferenceSession(
            onnx, options, providers=["CPUExecutionProvider"], enable_fallback=False
        )
        self._outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, **inputs: Array) -> list[Array]:
        """An int8 layer turns NaN into a plausible number: a caller checks its inputs first,
        unless they also reach the first output in floating point."""
        outputs: list[Array] = self._session.run(self._outputs, inputs)
        if not math.isfinite(np.vdot(outputs[0], outputs[0])):  # the cheapest look at every value
            raise ModelError("the model's answer is not finite")
        return outputs


# By SHA-256. Building one stops every other thread, which a reload should not do needlessly.
_in_use = WeakValueDictionary[str, Graph]()


def locate(name: str, base: Path) -> Path:
    """The folder of a bundled model, or else of a path relative to `base`."""
    return BUNDLED / name if name.isalnum() and (BUNDLED / name).is_dir() else base / name


def load(folder: Path, kind: type[M]) -> tuple[M, dict[str, Graph]]:
    with _naming(folder):
        version = folder.resolve()  # an installation may switch the link meanwhile
        Contract.model_validate_json(text := read_own(version / FILE_NAME))
        manifest = kind.model_validate_json(text)
        if manifest.checksum != manifest.digest():
            raise ModelError(f"{FILE_NAME} does not match its checksum")
        manifest.require_graphs()
        return manifest, {
            name: _checked(version / f"{name}.onnx", entry)
            for name, entry in manifest.graphs.items()
        }


def kind_of(folder: Path) -> str:
    with _naming(folder):
        return Contract.model_validate_json(read_own(folder / FILE_NAME)).kind


@contextlib.contextmanager
def _naming(folder: Path) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise ModelError(f"model {folder}: {FILE_NAME}: {mistakes(error)[0]}") from error
    except Exception as error:  # onnxruntime's errors share no narrower base class
        raise ModelError(f"model {folder}: {error}") from error


def read_own(path: Path) -> bytes:
    """A link could lead out of the folder. Only a package manager's, for a bundled model, may."""
    found = path.stat(follow_symlinks=path.is_relative_to(BUNDLED.resolve()))
    if not stat.S_ISREG(found.st_mode) or found.st_size > LARGEST_FILE_BYTES:
        raise ModelError(
            f"{path.name} must be a plain file, of {LARGEST_FILE_BYTES >> 20} MiB at most"
        )
    return path.read_bytes()


def _checked(path: Path, entry: GraphEntry) -> Graph:
    onnx = read_own(path)
    if hashlib.sha256(onnx).hexdigest() != entry.sha256:
        raise ModelError(f"{path.name} does not match its checksum")
    graph = _in_use[entry.sha256] = _in_use.get(entry.sha256) or Graph(onnx)
    # Int8 arithmetic differs between processors, so the answers are checked on this one.
    outputs = graph(**{k: np.array(v, np.float32) for k, v in entry.example_inputs.items()})
    for (name, stored), output in zip(entry.example_outputs.items(), outputs, strict=True):
        if not (gap := np.abs(output - stored).max()) <= entry.tolerance:
            raise ModelError(f"{path.name} misses its stored {name} by {gap:.3g}")
    return graph
