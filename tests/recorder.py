"""Simulated three-phase currents, and a COMTRADE writer that follows the standard."""

import math
import struct
import zipfile
from datetime import UTC, datetime

import numpy as np


def currents(*poles, rate_hz=5000, lasts_s=0.6, at_s=0.3):
    """Each pole is the RMS amperes that it closes with at `at_s`, or "live", or "dead"."""
    time_s = np.arange(round(lasts_s * rate_hz)) / rate_hz
    wave = math.sqrt(2) * np.sin(2 * np.pi * 50 * (time_s - at_s))
    levels = {"live": 300, "dead": 0}
    return np.array(
        [wave * (levels[each] if each in levels else each * (time_s >= at_s)) for each in poles]
    )


def files(
    currents_a,
    rates=((5000, None),),
    form="ASCII",
    year=1999,
    start_s=1.6e9,
    unit="A",
    ratio=1,
    stamps_only=False,
    statuses=3,
):
    """The CFG and DAT. Channel 1 is a voltage, and 2 to 4 are the currents."""
    count = currents_a.shape[1]
    rates = [(hz, last or count) for hz, last in rates]
    steps_s = np.repeat([1 / hz for hz, _ in rates], np.diff([0] + [last for _, last in rates]))
    stamps = np.round(
        (np.cumsum(steps_s) - steps_s[0]) * 1e6 / (tick := 1 if year == 1991 else 0.5)
    )
    step_a = max(np.abs(currents_a).max(), 1) / 30_000
    gain = step_a / ratio / {"A": 1, "kA": 1000}[unit]
    raw = np.vstack([np.ones(count), np.round(currents_a / step_a) - 7]).astype(int).T

    def channel(number, name, phase, unit):
        marks = f",{5 * ratio},5,{'S' if ratio > 1 else 'P'}" * (year != 1991)
        return f"{number},{name},{phase},,{unit},{gain:.12g},{7 * gain:.12g},0,-32767,32767{marks}"

    moment = datetime.fromtimestamp(start_s, UTC)
    date = moment.strftime(("%m/%d/%y" if year == 1991 else "%d/%m/%Y") + ",%H:%M:%S.%f")
    cfg = [
        "North,relay" + f",{year}" * (year != 1991),
        f"{4 + statuses},4A,{statuses}D",
        channel(1, "VA", "A", "kV"),
        *(channel(n, f"I{pole}", pole, unit) for n, pole in enumerate("ABC", 2)),
        *(f"{n + 1},trip{n}{',,' * (year != 1991)},0" for n in range(statuses)),
        "50",
        *(["0", f"0,{count}"] if stamps_only else [len(rates), *(f"{a},{b}" for a, b in rates)]),
        *(date, date, form),
        *[tick] * (year != 1991),
        *["0,0", "0,0"] * (year == 2013),
    ]
    rows = [
        (n, int(stamp), *row)
        for n, (stamp, row) in enumerate(zip(stamps, raw.tolist(), strict=True), 1)
    ]
    if form == "ASCII":
        dat = "".join(",".join(map(str, row)) + ",0" * statuses + "\r\n" for row in rows).encode()
    else:
        value = {"BINARY": "h", "BINARY32": "i", "FLOAT32": "f"}[form]
        dat = b"".join(
            struct.pack(f"<2I4{value}{(statuses + 15) // 16 * 2}x", *row) for row in rows
        )
    return "".join(f"{line}\r\n" for line in cfg).encode(), dat


def save(stem, cfg, dat, suffix=".cfg"):
    path = stem.with_suffix(suffix)
    if suffix.lower() == ".cff":
        head = (
            b"--- file type: CFG ---\r\n%s--- file type: INF ---\r\n\r\n--- file type: HDR ---\r\n"
            % cfg
        )
        kind = b"ASCII" if b"ASCII" in cfg else b"BINARY: %d" % len(dat)
        path.write_bytes(head + b"--- file type: DAT %s ---\r\n" % kind + dat)
    elif suffix.lower() in (".zip", ".zic"):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("event/r.CFG", cfg)
            archive.writestr("event/r.dat", dat)
    else:
        path.write_bytes(cfg)
        stem.with_suffix(".dat").write_bytes(dat)
    return path


def blocks(currents_a, size, rate_hz=5000):
    """The messages of a current stream."""
    return [
        {
            "sample_rate_hz": rate_hz,
            "index": index,
            "current_a": dict(
                zip("ABC", currents_a[:, index : index + size].tolist(), strict=True)
            ),
        }
        for index in range(0, currents_a.shape[1], size)
    ]
