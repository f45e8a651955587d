"""The trainer against a plain PyTorch loop with the paper's settings: `training.py cpu|cuda`."""

import sys
import time
from itertools import product

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from bayguard_trainer.learning.device import CPU, choose
from bayguard_trainer.learning.losses import FORMULAS, Loss
from bayguard_trainer.resistor import duty
from bayguard_trainer.resistor.evaluate import Truth
from bayguard_trainer.resistor.solver import Solver
from bayguard_trainer.resistor.spec import reference_stack
from bayguard_trainer.studies.resistor import BATCH, BRISK, RATE, SEEDS, TABLE_5, WIDTH, Dataset

PAPER_K = 0.291
LOSSES = [Loss("MSE"), Loss("smooth L1", (1,)), Loss("MAE"), Loss("RSL", (0.1, 0, 0.05))]
PATIENCE = 6  # the plain loop gets this many times our time
EPOCHS = 2


class Plain(nn.Module):
    def __init__(self, kind):
        super().__init__()
        layers = {"LSTM": nn.LSTM, "GRU": nn.GRU, "BP": nn.Linear}
        self.hidden, self.out = layers[kind](133, WIDTH), nn.Linear(WIDTH, 31)

    def forward(self, inputs):
        hidden = self.hidden(inputs[None])[0]
        return self.out(torch.relu(hidden.reshape(-1, WIDTH)))


def plain_epochs(data, kind, loss, seed, device):
    torch.manual_seed(seed)
    network = Plain(kind).to(device)
    optimiser = torch.optim.Adam(network.parameters(), RATE)
    batches = DataLoader(TensorDataset(*data.training), BATCH, shuffle=True, drop_last=True)
    while True:
        for inputs, targets in batches:
            optimiser.zero_grad()
            got = network(inputs.to(device))
            FORMULAS[loss.name](got, targets.to(device), *loss.parameters).mean().backward()
            optimiser.step()
        yield network


def timed(work, *arguments):
    started_s, result = time.monotonic(), work(*arguments)
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.monotonic() - started_s, result


def to_the_papers_error(data):
    ours_s = 0
    for seed in range(3):
        took_s, [network] = timed(data.task("LSTM", CPU).fit, [(Loss("MAE"), seed)], BRISK)
        print(f"ours, seed {seed}: {data.metrics(network)[0]:.3f} K in {took_s:.1f} s")
        ours_s = max(ours_s, took_s)
    for loss in LOSSES[2:]:
        epochs, spent_s, errors_k = plain_epochs(data, "LSTM", loss, 0, CPU), 0, [float("inf")]
        while spent_s < PATIENCE * ours_s and errors_k[-1] > PAPER_K:
            took_s, network = timed(next, epochs)
            spent_s += took_s
            errors_k.append(data.metrics(network)[0])
        print(f"plain, {loss}: {min(errors_k):.3f} K at best in {spent_s:.0f} s")


def the_study(data, device):
    """All 60 trainings, each way. Both take time in proportion to the epochs."""
    members = list(product(LOSSES, range(SEEDS)))

    def ours(members, epochs):
        for kind in TABLE_5:
            data.task(kind, device).fit(members, data.as_in_the_paper(epochs))

    def plain(members, epochs):
        for kind, member in product(TABLE_5, members):
            for _ in zip(range(epochs), plain_epochs(data, kind, *member, device), strict=False):
                pass

    for way in (ours, plain):
        way(members[:1], 1)  # loads the kernels
        took_s, _ = timed(way, members, EPOCHS)
        print(f"{way.__name__}: 60 trainings of {EPOCHS} epochs in {took_s:.2f} s")


if __name__ == "__main__":
    device = choose(sys.argv[1])
    print(
        f"{torch.cuda.get_device_name() if device != CPU else 'CPU'}, PyTorch {torch.__version__}"
    )
    data = Dataset.solve(6000, 0, device)
    if device == CPU:
        to_the_papers_error(data)
    else:
        the_study(data, device)
        cases = duty.one_closing(duty.stream("fresh", 0), 6000)
        took_s, _ = timed(Truth.solve, Solver(reference_stack(), device=device), cases)
        print(f"solver, 6000 runs: {took_s:.2f} s")
