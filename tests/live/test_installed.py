"""The main job, from an installation outside the checkout. Run with -s to watch it."""

import json
import subprocess
import sys
import venv

import pytest

from bayguard.sources import comtrade
from rig import until
from support import ROOT, SHARED, bayguard, means_c, needs_shared


@pytest.fixture(scope="module", params=["wheel", "git"])
def python(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    if request.param == "wheel":
        subprocess.run(
            [sys.executable, "-m", "build", "-o", folder, ROOT], check=True, capture_output=True
        )
        source = next(folder.glob("*.whl"))
    elif (ROOT / ".git").exists():
        source = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    venv.create(folder / "env")
    python = folder / "env/bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--no-compile", source]
    subprocess.run(pip, check=True, capture_output=True)
    return python


def test_it_installs_without_pytorch_and_finds_its_models(python):
    site = next(python.parents[1].glob("lib/*/site-packages"))
    assert not list(site.glob("torch*"))
    command = [python.with_name("bayguard"), "check", "--config", ROOT / "deploy/bayguard.toml"]
    assert "all checks passed" in subprocess.check_output(command, text=True, cwd=site.parent)


@needs_shared
def test_real_records_drop_and_restore_the_permit(python, rig):
    rig.python = python
    rig.configure(frequency_hz=60, min_interval_s=2)
    rig.start_permitted()

    def show(moment):
        state = rig.fresh_state()
        coil = "on" if rig.module.permit else "off"
        poles = f"{means_c(state)} °C"
        print(f"  {moment:<10} coil {coil:<3} wait {state['wait_s']:>5} s  {poles}")

    for count, (name, pole, rise_k) in enumerate(
        [("ok", "C", (2.5, 3.5)), ("fault_lead", "A", (30, 45)), ("fault_follow", "A", (165, 175))],
        start=1,
    ):
        path = next((SHARED / "records" / f"br525_reclose_{name}").glob("*.CFG"))
        listed = bayguard(
            "record",
            "--config",
            rig.config,
            "q1",
            path,
            "--channels",
            "5,6,7",
            "--json",
            python=python,
        )
        print(f"\nbr525_reclose_{name}: {listed.stdout.strip()}")
        [closing] = json.loads(listed.stdout)
        assert closing["pole"] == pole

        before_c, index = means_c(rig.fresh_state()), "ABC".index(pole)
        rig.module.closings = count
        until(lambda: not rig.module.permit)
        show("counted")
        [segment] = comtrade.read(path, ["5", "6", "7"], "utf-8").segments
        samples = {
            "sample_rate_hz": segment.rate_hz,
            "current_a": segment.currents_a[index].round(2).tolist(),
        }
        rig.send({"id": name, "pole": pole, "count": count, **samples})
        rig.fresh_state()
        show("waveform")
        assert rise_k[0] < means_c(rig.state)[index] - before_c[index] < rise_k[1]
        assert not rig.module.permit  # the other poles may have closed too

        if name != "fault_follow":
            # The records hold one pole's closing; the same samples stand in for the other two.
            for other in "ABC".replace(pole, ""):
                rig.send({"id": name, "pole": other, "count": count, **samples})
            until(lambda: rig.module.permit)
            show("all poles")
    assert [event["count"] for event in rig.events("closing")] == [1, 2, 3]
