"""What a model says about itself, so that the agent can check it before trusting it."""

import hashlib
from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict, field_validator

from bayguard.errors import ModelError

FILE_NAME = "manifest.json"
FORMAT = 1

Rows = list[list[float]]


class Frozen(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, frozen=True)


class Input(Frozen):
    """One input of a graph, and the range that it was trained on."""

    unit: str
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"


class GraphEntry(Frozen):
    """One ONNX file, with rows in and the rows out that it must reproduce."""

    sha256: str
    inputs: dict[str, Input]
    output_units: dict[str, str]
    example_inputs: dict[str, Rows]
    example_outputs: dict[str, Rows]
    tolerance: float


class Contract(BaseModel):
    """What every format of manifest has. It is read first, since all else may differ."""

    format: int
    kind: str

    @field_validator("format")
    @classmethod
    def _is_ours(cls, found: int) -> int:
        if found != FORMAT:
            raise ValueError(f"It is for contract {found}, and this agent has contract {FORMAT}")
        return found


class Manifest(Frozen):
    format: Literal[1] = 1
    trained_on: str
    graphs: dict[str, GraphEntry]
    errors: dict[str, dict[str, float]]  # measured through the agent's runner, by case
    checksum: str = ""

    graph_inputs: ClassVar[dict[str, set[str]]]  # those that each must have

    def require_graphs(self) -> None:
        if self.graphs.keys() != self.graph_inputs.keys():
            raise ModelError(f"{FILE_NAME} must list the graphs {sorted(self.graph_inputs)}")
        for name, graph in self.graphs.items():
            if not self.graph_inputs[name] <= graph.inputs.keys() == graph.example_inputs.keys():
                raise ModelError(f"{name}.onnx does not have the inputs of its kind")

    def digest(self) -> str:
        """Covers the graphs' checksums, and also the figures that go into the margin."""
        return hashlib.sha256(self.model_dump_json(exclude={"checksum"}).encode()).hexdigest()


class ResistorManifest(Manifest):
    kind: Literal["resistor"] = "resistor"
    stack_zones: list[str]  # the state: a temperature for each of these, then of the next
    enclosure_zones: list[str]
    time_constant_s: float
    error_k: float  # part of the margin

    graph_inputs: ClassVar = {
        "cool": {"state_c", "ambient_c", "elapsed_s"},
        "heat": {"state_c", "i2t_a2s", "by_voltage"},
    }

    def require_graphs(self) -> None:
        super().require_graphs()
        rows = (row for each in self.graphs.values() for row in each.example_inputs["state_c"])
        if set(map(len, rows)) != {len(self.stack_zones) + len(self.enclosure_zones)}:
            raise ModelError(f"{FILE_NAME} does not list the zones that its graphs take")


class EstimatorManifest(Manifest):
    @property
    def inputs(self) -> dict[str, Input]:
        [graph] = self.graphs.values()
        return graph.inputs


class ArcManifest(EstimatorManifest):
    """Its graph gives the logarithms of the duration and the energy."""

    kind: Literal["arc"] = "arc"

    graph_inputs: ClassVar = {"arc": set()}


class StrengthManifest(EstimatorManifest):
    typical: dict[str, float]  # each optional input that the model uses, and its value if unknown
    interval: tuple[float, float]  # the 90 % interval's ends, from the estimate

    graph_inputs: ClassVar = {"strength": set()}


class OilManifest(StrengthManifest):
    """Its interval is in kV."""

    kind: Literal["oil"] = "oil"
    assumed: list[str]  # inputs whose effect no data stands behind


class InsulatorManifest(StrengthManifest):
    """Its interval is in shares of the estimate."""

    kind: Literal["insulator"] = "insulator"
    worst: dict[str, float]  # an unknown input's value for the interval's low end
    best: dict[str, float]
