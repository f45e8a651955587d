import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest

from bayguard.errors import ModelError
from bayguard.models.manifest import ResistorManifest
from bayguard.models.resistor import ResistorModel
from bayguard.models.runner import BUNDLED
from support import Bay


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(BUNDLED / "reference", tmp_path / "mine")


def flip_a_weight(folder):
    content = bytearray((folder / "cool.onnx").read_bytes())
    content[len(content) // 2] ^= 1
    (folder / "cool.onnx").write_bytes(content)


def edit_manifest(folder, change, reseal):
    manifest = ResistorManifest.model_validate_json((folder / "manifest.json").read_bytes())
    manifest = change(manifest) or manifest
    if reseal:
        manifest = manifest.model_copy(update={"checksum": manifest.digest()})
    (folder / "manifest.json").write_text(manifest.model_dump_json())


def shift_an_answer(manifest):
    manifest.graphs["cool"].example_outputs["mean_c"][0][0] += 0.2


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (flip_a_weight, "cool.onnx does not match its checksum"),
        (lambda folder: (folder / "heat.onnx").unlink(), "heat.onnx"),
        (lambda folder: (folder / "manifest.json").write_text("{"), "manifest.json"),
        (
            lambda f: edit_manifest(f, lambda m: m.model_copy(update={"error_k": 0.0}), False),
            "checksum",
        ),
        (lambda f: edit_manifest(f, lambda m: m.graphs.pop("heat") and m, True), "heat"),
        (lambda f: edit_manifest(f, shift_an_answer, True), "misses its stored mean_c"),
        (
            lambda folder: shutil.copytree(BUNDLED / "oil", folder, dirs_exist_ok=True),
            "manifest.json",
        ),
    ],
)
def test_rule_7_a_model_that_fails_its_checks_blocks(copy, tmp_path, damage, cause):
    assert Bay(tmp_path, resistor='"mine"').at(1)["permit"]
    damage(copy)
    bay = Bay(tmp_path, resistor='"mine"')
    state = bay.at(1)
    assert (state["permit"], state["wait_s"], cause in state["reason"]) == (False, None, True)
    assert bay.alarms() == {"model_failed"}


def test_nan_does_not_come_out_as_a_number(copy):
    model = ResistorModel.load(copy)
    with pytest.raises(ModelError, match="not finite"):
        model.cool(model.start(100, 20), np.nan, 60)


@pytest.mark.parametrize("graph", ["reference/cool.onnx", "oil/strength.onnx"])
def test_the_networks_are_int8(graph):
    operators = {node.op_type for node in onnx.load(BUNDLED / graph).graph.node}
    assert "QGemm" in operators
    assert "Gemm" not in operators
    assert b".py" not in (BUNDLED / graph).read_bytes()


def test_telemetry_is_off_before_onnxruntime_loads():
    code = "import os, sys, bayguard\n"
    code += "print(os.environ['ORT_DISABLE_TELEMETRY'], 'onnxruntime' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], env={}, text=True) == "1 False\n"


def test_a_damaged_oil_model_raises_an_alarm_and_leaves_the_permit_alone(tmp_path):
    (shutil.copytree(BUNDLED / "oil", tmp_path / "mine") / "strength.onnx").unlink()
    second = '[transformers.t2]\nmodel = "mine"\nvoltage_kv = 66\nwater_ppm = "io.water"'
    bay = Bay(
        tmp_path, extra=second + '\n[transformers.t3]\nvoltage_kv = 66\nwater_ppm = "io.water"'
    )
    assert bay.at(1)["permit"]
    assert bay.alarms() == {"oil_model_failed"}
    assert bay.events[-1]["message"].count("strength.onnx") == 1
    estimated = [bool(oil["bdv_kv"]) for oil in bay.last["transformers"].values()]
    assert estimated == [True, False, True]
