"""Small networks, and a way to run many of one shape as a single batch."""

import copy
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn


def perceptron(*widths: int, dropout: float = 0) -> nn.Sequential:
    """Its activations are capped, so that rare large ones do not stretch int8's range."""
    between = [nn.ReLU6(), nn.Dropout(dropout)] if dropout else [nn.ReLU6()]
    layers = [layer for pair in pairwise(widths) for layer in (*between, nn.Linear(*pair))]
    return nn.Sequential(*layers[len(between) :])


class Lstm(nn.Module):
    """`nn.LSTM` for one step from rest, where its forget gate and recurrent weights do nothing."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.gates = _recurrent(nn.Linear(inputs, 3 * width), width)

    def forward(self, inputs: Tensor) -> Tensor:
        admit, candidate, release = self.gates(inputs).chunk(3, dim=-1)
        return torch.sigmoid(release) * torch.tanh(torch.sigmoid(admit) * torch.tanh(candidate))


class Gru(nn.Module):
    """`nn.GRU` for one step from rest, where its reset gate has only a bias to act on."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.gates = _recurrent(nn.Linear(inputs, 3 * width), width)
        self.bias = _recurrent(nn.Linear(1, width, bias=False), width)

    def forward(self, inputs: Tensor) -> Tensor:
        reset, keep, candidate = self.gates(inputs).chunk(3, dim=-1)
        bias = self.bias(torch.ones_like(inputs[..., :1]))
        return torch.sigmoid(-keep) * torch.tanh(candidate + torch.sigmoid(reset) * bias)


HIDDEN_LAYERS = {"LSTM": Lstm, "GRU": Gru, "BP": nn.Linear}


def shallow(kind: str, inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(HIDDEN_LAYERS[kind](inputs, width), nn.ReLU(), nn.Linear(width, outputs))


def _recurrent(layer: nn.Linear, width: int) -> nn.Linear:
    for parameter in layer.parameters():
        nn.init.uniform_(parameter, -(width**-0.5), width**-0.5)
    return layer


class _Linears(nn.Module):
    def __init__(self, layers: list[nn.Linear]) -> None:
        super().__init__()
        self.layers = layers  # a plain list, so they are not parameters of this module
        self.weight = nn.Parameter(torch.stack([each.weight.detach().T for each in layers]))
        biases = [each.bias.detach()[None] for each in layers if each.bias is not None]
        self.bias = nn.Parameter(torch.stack(biases)) if biases else None

    def forward(self, inputs: Tensor) -> Tensor:
        if self.bias is None:
            return torch.bmm(inputs, self.weight)
        return torch.baddbmm(self.bias, inputs, self.weight)


def stacked(networks: Sequence[nn.Module]) -> nn.Module:
    """One module for tables of networks x rows x columns. Their parameters must all be in
    `nn.Linear` layers, and their buffers the same."""
    stack = copy.deepcopy(networks[0])
    for name, layer in networks[0].named_modules():
        if isinstance(layer, nn.Linear):
            stack.set_submodule(name, _Linears([each.get_submodule(name) for each in networks]))  # type: ignore[misc]
    return stack


@torch.no_grad()
def unstack(stack: nn.Module) -> None:
    """Gives each network what its part of the stack has learned."""
    for part in stack.modules():
        if isinstance(part, _Linears):
            for index, layer in enumerate(part.layers):
                layer.weight.copy_(part.weight[index].T)
                if part.bias is not None:
                    layer.bias.copy_(part.bias[index, 0])
