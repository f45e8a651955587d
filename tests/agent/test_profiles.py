"""Profiles, and `check --live` on them. The addresses are those of the makers' manuals."""

import asyncio
import struct

import pytest
import uvloop

from bayguard import config
from bayguard.cli import main
from bayguard.config.profiles import BUNDLED
from frames import Wire


def low_first(address, value):
    return dict(enumerate(struct.unpack("<2H", struct.pack("<f", value)), address))


def high_first(address, value):
    return dict(enumerate(struct.unpack(">2H", struct.pack(">f", value)), address))


def oil(temperature, activity, ppm):
    return low_first(temperature, 41.5) | low_first(activity, 0.25) | low_first(ppm, 12)


def write(folder, device):
    (path := folder / "site.toml").write_text(f'site = "s"\nstate_dir = "s"\n[devices.d]\n{device}')
    return path


@pytest.fixture
def live(tmp_path, capsys):
    def live(device, words, unit=1):
        async def check():
            async with Wire("rtu_over_tcp", {unit: words}).plugged_in() as wire:
                path = write(tmp_path, f'rtu_over_tcp = "{wire.place}"\n{device}')
                return await asyncio.to_thread(main, ["check", "--config", str(path), "--live"])

        code, (out, errors) = uvloop.run(check()), capsys.readouterr()
        return code, " ".join(out.split()), errors

    return live


OIL = "0000 4226 41.5 °C good", "0000 3E80 0.25 good", "0000 4140 12.0 ppm good"
MAPS = {
    "vaisala-mmt162": (1, oil(2, 0x1C, 0x22) | {0x200: 1}, OIL),
    "vaisala-mmp8": (1, oil(2, 0x1C, 0x22) | low_first(0x28, 25), (*OIL, "25.0 % good")),
    "vaisala-hmp110": (1, low_first(0, 60) | low_first(2, -5) | {0x200: 1}, ["60.0 %", "-5.0 °C"]),
    "ee-ee364": (243, oil(0x19, 0x33, 0x35), OIL),
    "ee-mop301": (70, oil(0x3EA, 0x46E, 0x474), OIL),
    "ee-ee360": (
        231,
        oil(0x3EA, 0x46E, 0x474) | {0x3EA: 0xA106, 0x3EB: 0x41D7},
        ["d.temperature holding 1002 (0x03EA) A106 41D7 26.95362 °C good"],
    ),
    "rmf-cms2": (
        204,
        {28: 0} | {address: address for address in range(40, 64)},
        ["d.count_8 input 54 (0x0036) 0036 0037 3538999", "d.iso_code_1 input 56"],
    ),
    "eastron-sdm630": (
        1,
        {k: v for n in (0, 2, 4, 6, 8, 10, 0x46) for k, v in high_first(n, n or 230).items()},
        ["230.0 V", "d.current_b input 8 (0x0008) 4100 0000 8.0 A", "70.0 Hz"],
    ),
    "moxa-e1214": (
        1,
        dict.fromkeys(range(6), 1) | {address: address % 2 for address in range(16, 28)},
        ["d.relay_5 coil 5", "d.input_0 discrete 0", "d.counter_5 input 26 (0x001A) 0000 0001 1 "],
    ),
}


@pytest.mark.parametrize("name", BUNDLED)
def test_a_bundled_profile_reads_its_device(live, name):
    unit, words, shown = MAPS[name]
    code, out, _ = live(f'profile = "{name}"', words, unit)
    assert (code, [text for text in shown if text not in out]) == (0, [])
    assert "not tried on hardware" in BUNDLED[name].read_text()


def test_an_unhealthy_probe_gives_no_reading(live):
    code, _, errors = live('profile = "vaisala-mmt162"', oil(2, 0x1C, 0x22) | {0x200: 0})
    assert (code, "d.water: its status is 0, not 1" in errors) == (1, True)


def test_a_users_profile_lies_under_the_devices_own_keys(tmp_path):
    (tmp_path / "mine.toml").write_text(
        'unit = 9\nbaud = 9600\npoints.a = { table = "input", address = 4, type = "int16" }'
    )
    own = 'points.a.scale = 2\npoints.b = { table = "coil", address = 1 }'
    path = write(tmp_path, f'profile = "mine.toml"\nserial = "/dev/ttyS0"\nunit = 3\n{own}')
    device = config.load(path).devices["d"]
    assert (device.unit, device.baud, list(device.points)) == (3, 9600, ["a", "b"])
    assert (device.points["a"].address, device.points["a"].scale) == (4, 2)


def test_a_mistake_in_a_profile_names_that_file(tmp_path, capsys):
    (tmp_path / "mine.toml").write_text('points.a = { table = "inpt", address = 4 }')
    assert main(["check", "--config", str(write(tmp_path, 'profile = "mine.toml"'))]) == 2
    assert "mine.toml:\n  points.a.table" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("address", "order", "hint"),
    [
        (10, "ABCD", 'order = "CDAB" gives 26.95362 °C'),
        (11, "CDAB", "address = 10 gives 26.95362 °C"),
        (9, "DCBA", 'address = 10 and order = "CDAB" gives 26.95362 °C'),
        (40011, "CDAB", "address = 10 gives 26.95362 °C"),
    ],
)
def test_an_implausible_value_comes_with_what_would_make_sense(live, address, order, hint):
    words = dict.fromkeys(range(8, 14), 0x7000) | {10: 0xA106, 11: 0x41D7}
    keys = f'address = {address}, order = "{order}", unit = "°C", plausible = [-40, 80]'
    code, out, errors = live(f'points.t = {{ table = "holding", type = "float32", {keys} }}', words)
    assert (code, f"holding {address} (0x{address:04X})" in out) == (1, True)
    assert f"\n  {hint}\n" in errors
