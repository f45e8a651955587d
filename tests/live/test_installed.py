"""The main job, from an installation outside the checkout. Run with -s to watch it."""

import csv
import json
import os
import platform
import subprocess
import sys
import venv
from functools import partial

import pytest

from bayguard.sources import comtrade
from rig import until
from support import ROOT, SHARED, bayguard, means_c


def run(*command, **environment):
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=False
    )


def from_bundle(folder):
    """Under a folder. tests/vm tries the rest under systemd."""

    def listing():
        return {path: path.lstat().st_ctime_ns for path in root.rglob("*")}

    python = "{}.{}".format(*sys.version_info)
    built = run(
        sys.executable,
        ROOT / "deploy/bundle",
        platform.machine(),
        "--python",
        python,
        "--out",
        folder,
    )
    assert built.returncode == 0, built.stderr
    subprocess.run(["tar", "-xf", built.stdout.split()[-1], "-C", folder], check=True)
    [bundle], root = folder.glob("bayguard-*/"), folder / "image"
    licences = list(csv.DictReader((bundle / "licences.csv").read_text().splitlines()))
    assert all(row["licence"] and "GPL" not in row["licence"] for row in licences)
    pinned = set((ROOT / "deploy/pins.txt").read_text().split())
    assert [
        row["package"] for row in licences if "{package}=={version}".format_map(row) not in pinned
    ] == ["bayguard", "uPlot"]

    install = partial(run, bundle / "install.sh", ROOT=str(root), PYTHON=sys.executable)
    wheel = next(bundle.glob("wheels/paho*"))
    wheel.write_bytes((whole := wheel.read_bytes()) + b"\0")
    assert "DO NOT MATCH THE HASHES" in install().stderr
    assert not (root / "opt/bayguard/bin").exists()
    wheel.write_bytes(whole)
    assert "Installed bayguard" in install().stdout
    assert "bayguard:x:" in (root / "etc/passwd").read_text()
    before = listing()
    assert (install().stdout, listing()) == ("This version is installed already.\n", before)
    yield root / "opt/bayguard/current/bin/python"
    assert install("--remove").returncode == 0
    assert sorted(path.name for path in root.rglob("bayguard*")) == [
        "bayguard",
        "bayguard",
        "bayguard.schema.json",
        "bayguard.toml",
    ]


def from_git(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    venv.create(folder)
    pip = sys.executable, "-m", "pip", "--python", folder / "bin/python"
    subprocess.run(
        [*pip, "install", "--no-compile", f"git+{ROOT.as_uri()}"], check=True, capture_output=True
    )
    yield folder / "bin/python"


@pytest.fixture(params=[from_bundle, from_git])
def python(request, tmp_path_factory):
    yield from request.param(tmp_path_factory.mktemp("installed"))


def test_it_installs_without_pytorch_and_real_records_drop_and_restore_the_permit(python, rig):
    site = next(python.parent.resolve().parent.glob("lib/*/site-packages"))
    assert not list(site.glob("torch*"))
    assert (site / "bayguard/web/static/uplot/uPlot.iife.min.js").exists()
    command = [python.with_name("bayguard"), "check", "--config", ROOT / "deploy/bayguard.toml"]
    assert "all checks passed" in subprocess.check_output(command, text=True, cwd=site.parent)
    if not SHARED.is_dir():
        pytest.skip("the measured data is not distributed")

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
