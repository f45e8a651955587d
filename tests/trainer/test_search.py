"""One search shared through a real PostgreSQL. Run as a script, this file is a worker."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

from bayguard.errors import InputError
from bayguard_trainer.learning import search

TRIALS = 40
BOUNDS = {"a": (0.1, 5), "b": (0, 0.5)}
PROGRAMS = next(Path("/usr/lib/postgresql").glob("*/bin"), None)


def find(storage, evaluate=lambda points: None):
    def function(points):
        evaluate(points)
        return np.square(points - [2, 0.1]).sum(1)

    return search.Search("test", 3, 6, TRIALS, storage).run(function, BOUNDS, at_once=1).tolist()


@pytest.fixture
def postgresql():
    from rig import free_port, until

    if not PROGRAMS:
        pytest.skip("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory() as folder:
        user, port = "postgres" if os.getuid() == 0 else None, str(free_port())  # it refuses root
        if user:
            shutil.chown(folder, user)
        quietly = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        subprocess.run(
            [PROGRAMS / "initdb", "-N", "-A", "trust", "-U", "me", folder], check=True, **quietly
        )
        command = [
            PROGRAMS / "postgres",
            "-F",
            "-D",
            folder,
            "-k",
            folder,
            "-h",
            "127.0.0.1",
            "-p",
            port,
        ]
        with subprocess.Popen(command, **quietly) as server:
            try:
                ready = [PROGRAMS / "pg_isready", "-q", "-h", "127.0.0.1", "-p", port]
                until(lambda: subprocess.run(ready, check=False).returncode == 0)
                yield f"postgresql+psycopg://me@127.0.0.1:{port}/postgres"
            finally:
                server.send_signal(3)


def test_two_workers_share_a_search_and_a_killed_one_costs_only_its_trial(postgresql, tmp_path):
    import optuna

    from rig import until

    def evaluated(name):
        return (tmp_path / name).read_text().splitlines() if (tmp_path / name).exists() else []

    doomed, survivor = (
        subprocess.Popen(
            [sys.executable, __file__, postgresql, tmp_path, name], stdout=subprocess.PIPE
        )
        for name in ("doomed", "survivor")
    )
    try:
        until(lambda: len(evaluated("doomed")) == 4, 120)
        doomed.kill()
        best = json.loads(survivor.communicate(timeout=120)[0])
    finally:
        doomed.kill(), survivor.kill()

    alone = []
    assert best == find(None, lambda points: alone.append(str(points.tolist())))
    assert sorted(evaluated("doomed")[:3] + evaluated("survivor")) == sorted(alone)
    [name] = optuna.get_all_study_names(postgresql)
    study = optuna.load_study(study_name=name, storage=postgresql)
    assert [each.state.name for each in study.trials[:TRIALS]] == ["COMPLETE"] * TRIALS
    assert list(study.best_params.values()) == best
    assert find(postgresql, pytest.fail) == best  # a third has nothing left to do


@pytest.mark.parametrize("url", ["nonsense", "postgresql+psycopg://me:hunter2@127.0.0.1:1/x"])
def test_a_storage_that_cannot_be_opened_is_named_without_its_password(url):
    with pytest.raises(InputError, match="--storage cannot be opened") as refusal:
        find(url)
    assert "hunter2" not in str(refusal.value)


if __name__ == "__main__":
    storage, folder, name = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
    search.BEAT_S, search.PATIENCE_S = 0.2, 4

    def evaluate(points):
        with (folder / name).open("a") as log:
            print(points.tolist(), file=log)
        done = len((folder / name).read_text().splitlines())
        while len(list(folder.iterdir())) < 2:  # until both have started
            time.sleep(0.05)
        # One slow trial outlasts the patience, and must not be taken over while it beats.
        time.sleep({("doomed", 4): 600, ("doomed", 2): 5}.get((name, done), 0.1))

    print(json.dumps(find(storage, evaluate)))
