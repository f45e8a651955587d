"""Every kind of model, by the name that its manifest gives."""

from pathlib import Path
from typing import Any

from bayguard.errors import InputError, ModelError
from bayguard.models.arc import ArcModel
from bayguard.models.estimator import Estimator
from bayguard.models.insulator import InsulatorModel
from bayguard.models.oil import OilModel
from bayguard.models.resistor import ResistorModel
from bayguard.models.runner import kind_of

ESTIMATORS: dict[str, type[Estimator[Any]]] = {
    "oil": OilModel,
    "insulator": InsulatorModel,
    "arc": ArcModel,
}
KINDS: dict[str, type[ResistorModel | Estimator[Any]]] = {"resistor": ResistorModel, **ESTIMATORS}


def load_any(folder: Path) -> ResistorModel | Estimator[Any]:
    if not folder.is_dir():
        raise InputError(f"{folder} is neither a bundled model nor a folder")
    if (kind := kind_of(folder)) not in KINDS:
        raise ModelError(f"model {folder}: {kind[:40]!r} is not one of {', '.join(KINDS)}")
    return KINDS[kind].load(folder)
