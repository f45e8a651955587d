"""Rule 6 when the disk or the clocks fail."""

import contextlib
import shutil
import signal
import subprocess
import time

import pytest

from rig import until
from support import TAMPERED, means_c, resealed

WORST_C = pytest.approx([320] * 3, abs=2)


@pytest.fixture
def disk(rig):
    """The state folder, on a small file system of its own."""
    (folder := rig.folder / "state").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("mounting a file system needs root")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def garble(path):
    path.write_bytes(bytes(byte ^ 0x55 for byte in path.read_bytes()))


@pytest.mark.parametrize("damage", [truncate, garble, lambda path: shutil.rmtree(path.parent)])
def test_rule_6_a_damaged_or_missing_store_gives_the_worst_state(rig, damage):
    rig.start_permitted()
    until(lambda: rig.events("commission"))
    rig.stop(signal.SIGKILL)
    damage(path := rig.folder / "state/bayguard.db")
    remains = [path.read_bytes()] if path.exists() else []
    rig.start()
    assert (rig.state["permit"], means_c(rig.state)) == (False, WORST_C)
    until(lambda: rig.alarm("history_lost") and not rig.module.permit)
    until(lambda: rig.alarm("store_damaged", "agent") == bool(remains))
    assert [each.read_bytes() for each in path.parent.glob("damaged-*")] == remains
    # The numbers start again, in a new stream.
    until(lambda: rig.events("alarm"))
    assert rig.events("alarm")[-1]["stream"] != rig.events("commission")[0]["stream"]
    assert rig.commission().returncode == 0
    until(lambda: rig.module.permit)


@pytest.mark.parametrize("damage", [garble, lambda path: shutil.rmtree(path.parent)])
def test_rule_6_a_store_that_is_lost_under_a_running_agent_is_written_again(rig, damage):
    rig.start_permitted()
    until(lambda: '"undelivered_events": 0' in rig.ask("status", "--json").stdout)
    damage(rig.folder / "state/bayguard.db")
    rig.module.closings += 1
    until(lambda: "closing 1" in rig.ask("history").stdout and rig.ask("status").returncode == 0)
    rig.stop(signal.SIGKILL)
    rig.start()
    assert means_c(rig.state) == pytest.approx([191] * 3, abs=3)


def test_rule_6_on_a_read_only_store_it_assumes_the_worst_and_keeps_deciding(rig, disk):
    rig.start_permitted()
    rig.stop()
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)
    rig.start()
    assert means_c(rig.state) == WORST_C
    rig.module.closings += 1
    until(lambda: rig.events("closing") and rig.alarm("store_failed", "agent"))
    subprocess.run(["mount", "-o", "remount,rw", disk], check=True)
    until(lambda: rig.alarm("store_failed", "agent") is False)
    until(lambda: rig.ask("status").returncode == 0)
    history = rig.ask("history").stdout
    assert history.index("commissioned") < history.index("closing 1")


def test_rule_6_on_a_full_disk_it_keeps_deciding_and_a_restart_assumes_the_worst(rig, disk):
    rig.start_permitted()
    with contextlib.suppress(OSError):
        (disk / "filler").write_bytes(bytes(2 << 20))
    rig.module.closings += 1
    until(lambda: rig.events("closing") and rig.alarm("store_failed", "agent"))
    assert not rig.module.permit
    rig.record()
    until(lambda: rig.module.permit)

    rig.stop(signal.SIGKILL)
    (disk / "filler").unlink()
    rig.start()
    assert means_c(rig.state) == WORST_C


def test_rule_6_a_state_folder_that_cannot_be_made_does_not_stop_it(rig):
    (rig.folder / "state").write_text("a file in its way")
    rig.start()
    assert means_c(rig.state) == WORST_C
    until(lambda: rig.alarm("store_failed", "agent"))


def test_rule_6_a_reboot_earns_no_cooling(rig):
    wait_s = rig.start_hot() - time.monotonic()
    rig.stop(signal.SIGKILL)
    rig.launcher = [TAMPERED]
    rig.start(TAMPER="rebooted")
    assert rig.state["wait_s"] == pytest.approx(wait_s, abs=15)


def test_rule_6_a_clock_that_starts_in_1970_and_steps_both_ways_changes_no_wait(rig):
    rig.launcher = [TAMPERED]
    release_s = rig.start_hot(TAMPER="wall_clock")
    assert rig.state["time"].startswith("1970")
    for year, epoch_s in (("2033", 2e9), ("2001", 1e9), ("2096", 4e9)):
        (rig.folder / "wall").write_text(str(epoch_s))
        rig.agent.send_signal(signal.SIGUSR1)
        until(lambda: rig.state["time"].startswith(year))  # noqa: B023
        assert rig.release_s() == pytest.approx(release_s, abs=3)
    rig.stop(signal.SIGKILL)
    rig.start(TAMPER="wall_clock")
    assert release_s - 3 < rig.release_s() < release_s + 15
    assert not rig.module.permit


@pytest.mark.parametrize("change", [{"design_i2t_a2s": 20_000}, {"resistor": '"retrained"'}])
def test_rule_6_a_changed_rating_or_model_while_hot_gives_the_worst_state(rig, change):
    resealed(rig.folder / "retrained", error_k=0.1)
    rig.start_hot()
    rig.stop()
    rig.configure(**change)
    rig.start()
    assert means_c(rig.state) == WORST_C
    assert "the model or a rating changed" in rig.state["reason"]
