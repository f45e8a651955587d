"""From the reduced model's modules to the graphs and the model that the agent runs."""

import copy
from typing import Any

import torch

from bayguard.models.manifest import Input, ResistorManifest
from bayguard.models.resistor import ResistorModel
from bayguard_trainer.export import Exported, export
from bayguard_trainer.resistor import duty
from bayguard_trainer.resistor.reduced import (
    Closing,
    Cooling,
    CoolingLaw,
    CorrectedLaw,
    Readout,
)
from bayguard_trainer.resistor.samples import Samples
from bayguard_trainer.resistor.stack import Stack
from bayguard_trainer.resistor.zones import ENCLOSURE_ZONES, STACK_ZONES, Zones

HOTTEST_C = 700.0  # where temperatures saturate, unless a stack's duty takes it further
HEADROOM_K = 60
OUTPUT_UNITS = {"next_state_c": "°C", "mean_c": "°C", "hot_spot_c": "°C"}
TOLERANCE_K = 0.05  # another processor may round a few activations the other way
CALIBRATION_ROWS = 20_000


def _state(hottest_c: float) -> Input:
    return Input(unit="°C", low=duty.REAL_AMBIENT_C[0], high=hottest_c)


def cool_inputs(longest_step_s: float, hottest_c: float = HOTTEST_C) -> dict[str, Input]:
    return {
        "state_c": _state(hottest_c),
        "ambient_c": Input(unit="°C", low=duty.REAL_AMBIENT_C[0], high=duty.PAPER_RANGE_C[1]),
        "elapsed_s": Input(unit="s", low=0, high=longest_step_s),
    }


def heat_inputs(scale: float = 1, hottest_c: float = HOTTEST_C) -> dict[str, Input]:
    return {
        "state_c": _state(hottest_c),
        "i2t_a2s": Input(unit="A²s", low=0, high=45e3 * scale),
        "by_voltage": Input(unit="0 or 1", low=0, high=1),
    }


class Assembly:
    """Exporting turns a module into float32, so each is exported as a copy."""

    def __init__(
        self, stack: Stack, zones: Zones, readout: Readout, rows: Samples, seed: int
    ) -> None:
        hottest_c = max(HOTTEST_C, round(float(rows.state_c.max()) + HEADROOM_K, -1))
        inputs = heat_inputs(duty.scale(stack), hottest_c)
        generator = torch.Generator().manual_seed(seed)
        chosen = torch.randint(len(rows.state_c), (CALIBRATION_ROWS,), generator=generator)
        self._readout, self._steps = readout, [table[chosen] for table in rows.step]
        self._inputs = cool_inputs(float(rows.elapsed_s.max()), hottest_c)
        share, drive = torch.rand(2, CALIBRATION_ROWS, 1, generator=generator)
        closings = [self._steps[0], inputs["i2t_a2s"].high * share, drive.round()]
        closing = copy.deepcopy(Closing(stack, zones, readout, hottest_c))
        self.closing = export(closing, inputs, OUTPUT_UNITS, closings, TOLERANCE_K)

    def cooling(self, law: CoolingLaw | CorrectedLaw) -> Exported:
        cooling = copy.deepcopy(Cooling(law, self._readout))
        return export(cooling, self._inputs, OUTPUT_UNITS, self._steps, TOLERANCE_K)

    def model(self, cooling: Exported, **facts: Any) -> ResistorModel:
        graphs = {"cool": cooling, "heat": self.closing}
        blank = {"trained_on": "", "errors": {}, "time_constant_s": 0, "error_k": 0}
        manifest = ResistorManifest(
            graphs={name: graph.entry for name, graph in graphs.items()},
            stack_zones=STACK_ZONES,
            enclosure_zones=ENCLOSURE_ZONES,
            **dict[str, Any](blank | facts),
        )
        return ResistorModel(manifest, {name: graph.graph for name, graph in graphs.items()})
