"""From a PyTorch module to an int8 ONNX graph, and from graphs to a model's folder."""

import hashlib
import logging
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import torch
from onnxruntime.quantization import QuantFormat, QuantType, quantize_static
from torch import Tensor, nn

from bayguard.models.manifest import FILE_NAME, GraphEntry, Input, Manifest
from bayguard.models.runner import Graph

OPSET = 20
EXAMPLES = 8
WEIGHT_STEPS = 64  # from zero to a neuron's largest weight


@dataclass(frozen=True)
class Exported:
    onnx: bytes
    entry: GraphEntry

    @property
    def graph(self) -> Graph:
        return Graph(self.onnx)


def export(
    module: nn.Module,
    inputs: dict[str, Input],
    output_units: dict[str, str],
    rows: list[Tensor],
    tolerance: float,
) -> Exported:
    """Every `nn.Linear` becomes int8, calibrated on `rows`; all else stays float."""
    tables = {name: table.float() for name, table in zip(inputs, rows, strict=True)}
    model = _traced(module, tables, list(output_units))
    if layers := sum(isinstance(layer, nn.Linear) for layer in module.modules()):
        model = _quantized(model, tables)
        # The quantizer passes over what it cannot handle without a word.
        if sum(node.op_type == "QGemm" for node in model.graph.node) != layers:
            raise RuntimeError("a layer was left in floating point")
    graph = model.graph
    for part in (
        graph,
        *graph.node,
        *graph.input,
        *graph.output,
        *graph.value_info,
        *graph.initializer,
    ):
        part.ClearField("metadata_props")  # stack traces, with this machine's paths

    serialized = model.SerializeToString()
    examples = {name: table[:EXAMPLES].numpy() for name, table in tables.items()}
    outputs = dict(zip(output_units, Graph(serialized)(**examples), strict=True))
    entry = GraphEntry(
        sha256=hashlib.sha256(serialized).hexdigest(),
        inputs=inputs,
        output_units=output_units,
        example_inputs={name: table.tolist() for name, table in examples.items()},
        example_outputs={
            name: table.astype(np.float64).round(4).tolist() for name, table in outputs.items()
        },
        tolerance=tolerance,
    )
    return Exported(serialized, entry)


def calibration_rows(low: Tensor, high: Tensor, count: int, seed: int) -> list[Tensor]:
    """A column for each input. They reach the corners of the ranges, or int8 would clip there."""
    draws = torch.rand(count, len(low), generator=torch.Generator().manual_seed(seed))
    return [*torch.lerp(low, high, (2 * draws - 0.5).clamp(0, 1)).T[..., None]]


def write(folder: Path, manifest: Manifest, graphs: dict[str, Exported]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, graph in graphs.items():
        (folder / f"{name}.onnx").write_bytes(graph.onnx)
    sealed = manifest.model_copy(update={"checksum": manifest.digest()})
    (folder / FILE_NAME).write_text(sealed.model_dump_json(indent=1) + "\n", encoding="utf-8")


def _traced(module: nn.Module, tables: dict[str, Tensor], outputs: list[str]) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it misses torchvision
    examples = tuple(table[:EXAMPLES].clone() for table in tables.values())
    shapes, rows = torch.export.ShapesCollection(), torch.export.Dim("rows")
    for example in examples:
        shapes[example] = {0: rows}
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.float().eval(),
            examples,
            input_names=list(tables),
            output_names=outputs,
            dynamic_shapes=shapes.dynamic_shapes(module, examples),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    return model


def _quantized(model: onnx.ModelProto, tables: dict[str, Tensor]) -> onnx.ModelProto:
    batches = iter([{name: table.numpy() for name, table in tables.items()}])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "int8.onnx")
        logging.disable(logging.WARNING)  # advice meant for large networks
        quantize_static(
            model,
            path,
            SimpleNamespace(get_next=lambda: next(batches, None)),
            quant_format=QuantFormat.QOperator,
            op_types_to_quantize=["Gemm", "Clip"],
            activation_type=QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # or processors without VNNI overflow
        )
        logging.disable(logging.NOTSET)
        return onnx.load(path)
