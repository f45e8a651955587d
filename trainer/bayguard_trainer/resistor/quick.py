"""The bench's test model: one lump that cools in seconds, so its answers can be worked by hand."""

from pathlib import Path

import torch
from torch import Tensor, nn

from bayguard.models.manifest import ResistorManifest
from bayguard_trainer.export import export, write
from bayguard_trainer.resistor.graphs import (
    HOTTEST_C,
    OUTPUT_UNITS,
    TOLERANCE_K,
    cool_inputs,
    heat_inputs,
)
from bayguard_trainer.resistor.reduced import Outputs

TIME_CONSTANT_S = 4.0
RISE_K_PER_A2S = 170 / 26_845
LONGEST_STEP_S = 0.5  # the ambient is averaged over a step


class Cooling(nn.Module):
    def forward(self, state_c: Tensor, ambient_c: Tensor, elapsed_s: Tensor) -> Outputs:
        return _outputs(ambient_c + (state_c - ambient_c) * torch.exp(-elapsed_s / TIME_CONSTANT_S))


class Closing(nn.Module):
    def forward(self, state_c: Tensor, i2t_a2s: Tensor, by_voltage: Tensor) -> Outputs:
        return _outputs((state_c + RISE_K_PER_A2S * i2t_a2s).clamp(max=HOTTEST_C))


def _outputs(state_c: Tensor) -> Outputs:
    return state_c, state_c.mean(1, keepdim=True), state_c.amax(1, keepdim=True)


def build(folder: Path) -> None:
    graphs = {
        name: export(
            module,
            inputs,
            OUTPUT_UNITS,
            [torch.linspace(each.low, each.high, 8)[:, None] for each in inputs.values()],
            TOLERANCE_K,
        )
        for name, module, inputs in (
            ("cool", Cooling(), cool_inputs(LONGEST_STEP_S)),
            ("heat", Closing(), heat_inputs()),
        )
    }
    manifest = ResistorManifest(
        trained_on="Nothing: it is a formula for testing, and describes no real stack",
        graphs={name: graph.entry for name, graph in graphs.items()},
        errors={},
        stack_zones=["lump"],
        enclosure_zones=[],
        time_constant_s=TIME_CONSTANT_S,
        error_k=0,
    )
    write(folder, manifest, graphs)
