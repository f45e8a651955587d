"""What the bench makes of its files and options, and how it judges a timeline."""

import asyncio
import time

import pytest

from bayguard.bench.observer import Moment, Observer
from bayguard.bench.scenario import Check
from bayguard.bench.substation import IoModule
from bayguard.cli import main
from bayguard.links.topics import Topics

CHECK = '{ expect = "coil", is = true }'


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ('{ do = "close" }', "Needs an expect"),
        (f'{{ do = "open" }}, {CHECK}', "steps.0: Input tag 'open'"),
        (f'{CHECK}, {{ do = "close", step = 2 }}', "steps.1.close.step: Unknown key"),
        ('{ expect = "coils", is = true }', "steps.0.expect: Should be one of coil,"),
        ('{ expect = "alarm.hot.active", is = true }', "Should name an alarm"),
        ('{ expect = "coil" }', "steps.0: Needs is, above or below"),
        ('{ expect = "coil", is = true, since = "close" }', "No 'close' comes before it"),
        ("{", "line 2"),
    ],
)
def test_a_bad_scenario_is_refused_before_anything_starts(tmp_path, capsys, steps, cause):
    (path := tmp_path / "mine.toml").write_text(f'title = "Mine"\nsteps = [{steps}]\n')
    assert main(["bench", "--out", str(tmp_path / "out"), str(tmp_path)]) == 2
    error = capsys.readouterr().err
    assert (str(path) in error, cause in error, (tmp_path / "out").exists()) == (True, True, False)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("07-blinf", "the bundled ones are 01-writes"),
        ("--control true", "--control needs --gateway"),
        ("--gateway 127.0.0.1:1", "--listen: Should be a host and a port"),
        ("--gateway 127.0.0.1:1 --listen 127.0.0.1:2 --io rtu", "needs --serial"),
        ("--slack-s nan", "--slack-s"),
    ],
)
def test_bad_options_are_refused(capsys, options, cause):
    assert (main(["bench", *options.split()]), cause in capsys.readouterr().err) == (2, True)


@pytest.mark.parametrize(
    ("check", "cursor_s", "passed"),
    [
        ({"is": False, "within_s": 1.1, "until_s": 3.9}, 0, True),
        ({"is": False, "within_s": 0.9}, 0, False),
        ({"is": False, "within_s": 1.1, "until_s": 4.1}, 0, False),
        ({"is": True, "within_s": 3.9}, 2, False),
        ({"is": True, "within_s": 4.1}, 2, True),
        ({"is": False, "within_s": 9}, 5, False),
    ],
)
def test_a_check_holds_the_coil_to_both_of_its_times(check, cursor_s, passed):
    """The coil is off from 1 s to 4 s."""
    observer, origin_s = Observer(IoModule(), IoModule(), Topics("bench"), 0), time.monotonic() - 10
    observer.moments = [Moment(origin_s + s, {"coil": on}) for s, on in ((0, 1), (1, 0), (4, 1))]
    check = Check.model_validate({"expect": "coil"} | check)
    assert asyncio.run(observer.judge(check, origin_s, origin_s + cursor_s)).passed == passed
