"""`bayguard models`, with the agent stopped, and what a model's files may not do."""

import hashlib
import json
import os
from pathlib import Path

import numpy as np
import onnx
import pytest

from bayguard.cli import main
from bayguard.errors import ModelError
from bayguard.models import shelf
from bayguard.models.resistor import ResistorModel
from bayguard.models.runner import BUNDLED, Graph
from support import configure, resealed


@pytest.fixture
def models(tmp_path, capsys):
    def models(*arguments):
        code = main(["models", *map(str, arguments), "--config", str(tmp_path / "bayguard.toml")])
        models.said = "".join(capsys.readouterr())
        return code

    assert models("install", "q1", "reference") == 0
    configure(tmp_path, resistor='"models/q1"')
    return models


def margin_k(tmp_path):
    return ResistorModel.load(tmp_path / "models/q1").manifest.error_k


def test_versions_are_kept_in_turn_and_a_rollback_skips_those_rolled_back(models, tmp_path):
    for error_k in range(1, 8):
        assert (
            models("install", "q1", resealed(tmp_path / str(error_k), error_k=float(error_k))) == 0
        )
    assert (models("rollback", "q1"), margin_k(tmp_path)) == (0, 6)
    assert models("install", "q1", tmp_path / "1") == 0
    assert [(models("rollback", "q1"), margin_k(tmp_path))[1] for _ in range(5)] == [6, 5, 4, 3, 3]
    assert "has no earlier version" in models.said


def test_the_list_says_who_uses_what_and_check_fails_on_damage(models, tmp_path):
    assert models("check", "--json") == 0
    found = {each["name"]: each for each in json.loads(models.said)}
    assert (found["models/q1"]["used_by"], found["oil"]["used_by"]) == (
        ["breakers.q1.resistor"],
        ["transformers.t1.model"],
    )
    (tmp_path / "models/q1/heat.onnx").write_bytes(b"")
    assert (models("list"), models("check")) == (0, 1)
    assert "heat.onnx does not match its checksum" in models.said
    assert (models("install", "q1", "reference"), models("check")) == (0, 0)


@pytest.mark.parametrize("step", range(8))
def test_an_interrupted_installation_leaves_a_whole_model(models, tmp_path, monkeypatch, step):
    syncs = iter(range(100))

    def sync(_):
        if next(syncs) == step:
            raise KeyboardInterrupt

    new, before_k = resealed(tmp_path / "new", error_k=9.0), margin_k(tmp_path)
    monkeypatch.setattr(shelf, "_sync", sync)
    assert models("install", "q1", new) == 1
    assert margin_k(tmp_path) == (9 if step == 7 else before_k)
    assert (models("install", "q1", new), margin_k(tmp_path)) == (0, 9)


def test_the_agents_user_can_read_what_root_installs_under_any_umask(tmp_path):
    before = os.umask(0o077)
    try:
        assert (
            main(["models", "install", "oil", "oil", "--config", str(tmp_path / "any.toml")]) == 0
        )
    finally:
        os.umask(before)
    assert all(path.stat().st_mode & 0o004 for path in tmp_path.rglob("*"))


def newer_contract(folder):
    (folder / "manifest.json").write_text('{"format": 2, "kind": "resistor", "new": 1}')


def linked(folder):
    (folder / "cool.onnx").unlink()
    (folder / "cool.onnx").symlink_to(BUNDLED / "reference/cool.onnx")


def piped(folder):
    (folder / "heat.onnx").unlink()
    os.mkfifo(folder / "heat.onnx")


def other_inputs(folder):
    graphs = ResistorModel.load(folder).manifest.graphs
    resealed(folder, graphs=graphs | {"cool": graphs["heat"]})
    (folder / "cool.onnx").write_bytes((folder / "heat.onnx").read_bytes())


@pytest.mark.parametrize(
    ("damage", "told"),
    [
        (newer_contract, "It is for contract 2, and this agent has contract 1"),
        (linked, "cool.onnx must be a plain file"),
        (piped, "heat.onnx must be a plain file"),
        (lambda folder: os.truncate(folder / "heat.onnx", 1 << 30), "32 MiB at most"),
        (lambda folder: resealed(folder, stack_zones=["one"]), "does not list the zones"),
        (other_inputs, "cool.onnx does not have the inputs of its kind"),
    ],
)
def test_a_model_that_is_refused_changes_nothing(models, tmp_path, damage, told):
    damage(folder := resealed(tmp_path / "new"))
    assert (models("install", "q1", folder), told in models.said) == (1, True)
    assert [path.name for path in (tmp_path / "models/.versions/q1").iterdir()] == ["1"]


def test_a_name_cannot_leave_the_shelf_or_replace_a_users_folder(models, tmp_path):
    resealed(tmp_path / "models/mine")
    assert [models("install", name, "reference") for name in ("../q1", "mine")] == [2, 2]
    assert not (tmp_path / "models/mine").is_symlink()


def parsed(domain, body):
    head = f'<ir_version: 9, opset_import: ["{domain}" : 20]>'
    return onnx.parser.parse_model(f"{head} g (float[1000] x) => (float[1000] y) {{ {body} }}")


@pytest.mark.parametrize("place", ["weights", "../{name}/weights", "{folder}/weights"])
def test_a_graph_can_reach_no_other_file(tmp_path, monkeypatch, place):
    monkeypatch.chdir(tmp_path)
    weights = onnx.numpy_helper.from_array(np.ones(1000, np.float32), "weights")
    Path("weights").write_bytes(weights.raw_data)
    onnx.external_data_helper.set_external_data(
        weights, place.format(name=tmp_path.name, folder=tmp_path)
    )
    weights.ClearField("raw_data")
    model = parsed("", "y = Add(x, weights)")
    model.graph.initializer.append(weights)
    with pytest.raises(Exception, match=r"(?i)external|weights"):
        Graph(model.SerializeToString())


def test_a_graph_can_name_no_code_of_its_own(tmp_path):
    graph = parsed("ai.onnx.contrib", "y = ai.onnx.contrib.PyOp(x)").SerializeToString()
    (folder := resealed(tmp_path / "new")).joinpath("cool.onnx").write_bytes(graph)
    graphs = ResistorModel.load(BUNDLED / "reference").manifest.graphs
    cool = graphs["cool"].model_copy(update={"sha256": hashlib.sha256(graph).hexdigest()})
    with pytest.raises(ModelError, match="not a registered function"):
        ResistorModel.load(resealed(folder, graphs=graphs | {"cool": cool}))
