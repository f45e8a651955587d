"""Writes a model with its errors, and the page that shows them."""

from pathlib import Path
from typing import TypeVar

from matplotlib.figure import Figure

from bayguard.models.manifest import StrengthManifest
from bayguard_trainer import pages
from bayguard_trainer.export import Exported, write
from bayguard_trainer.strength.scoring import Held

M = TypeVar("M", bound=StrengthManifest)


def publish(folder: Path, manifest: M, graph: Exported, held: dict[str, Held]) -> M:
    errors = {name: each.figures() for name, each in held.items()}
    manifest = manifest.model_copy(update={"errors": errors})
    page = pages.render("strength/report.html", manifest=manifest, held=held, errors=_errors(held))
    write(folder, manifest, {"strength": graph})
    (folder / pages.REPORT).write_text(page, encoding="utf-8")
    for name, each in held.items():
        print(f"{name.replace('_', ' ').capitalize()}: {each.verdict()}")
    return manifest


def _errors(held: dict[str, Held]) -> Figure:
    figure = Figure((max(5, 3.4 * len(held)), 3.6), layout="constrained")
    [row] = figure.subplots(1, len(held), squeeze=False, sharex=True, sharey=True)
    for axes, (name, each) in zip(row, held.items(), strict=True):
        size = 3 if len(each.measured_kv) < 1000 else 1
        axes.plot(each.measured_kv, each.estimates_kv[:, 0], "o", ms=size, alpha=0.6)
        axes.axline((each.measured_kv[0],) * 2, slope=1, color="k", linewidth=0.7)
        axes.set(title=name.replace("_", " "), xlabel="measured, kV", ylabel="estimated, kV")
    return figure
