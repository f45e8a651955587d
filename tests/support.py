"""What the tests share: configurations, a core in virtual time, and the command line."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import TypeAdapter

from bayguard import config
from bayguard.bench.substation import closing_message
from bayguard.config.breakers import Ratings
from bayguard.config.models import Models
from bayguard.core.readings import Reading
from bayguard.core.requests import REQUEST
from bayguard.core.site import Site, Snapshot
from bayguard.core.thermal import Heating
from bayguard.models.manifest import ResistorManifest
from bayguard.models.runner import BUNDLED
from bayguard.replay import Replay

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
EXAMPLE = (ROOT / "deploy/bayguard.toml").read_text()
CONTACT = 'closed = { table = "discrete", address = 0 }'
INSULATOR = """
[insulators.i1]
service_kv = 36
creepage_mm = 668
arcing_mm = 289
humidity_pct = "io.humidity"
"""
RATINGS = Ratings(
    limit_c=320,
    design_current_a=1600,
    design_i2t_a2s=26_845,
    insertion_ms=12,
    frequency_hz=50,
    min_interval_s=180,
)
TAMPERED = ROOT / "tests/live/tampered.py"

needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="the measured data is not distributed"
)


def configure(folder, *, mqtt_port=1883, modbus_port=5020, mqtt="", io="", extra="", **breaker):
    """The example configuration, with keys of its breaker replaced by TOML text, or dropped.
    `mqtt` and `io` are more lines for the broker, and for the module's points."""
    changes = {
        "/var/lib/bayguard": "state",
        "1883": f"{mqtt_port}\n{mqtt}",
        "5020": str(modbus_port),
        "water =": f"{io}\nwater =",
    }
    text = re.sub("|".join(changes), lambda found: changes[found[0]], EXAMPLE)
    for key, value in ({"trust_mqtt_waveforms": "true"} | breaker).items():
        text = re.sub(rf"(?ms)(^\[breakers\.q1\].*?)^{key} = [^\n]*\n", r"\1", text)
        if value is not None:
            text = text.replace("[breakers.q1]\n", f"[breakers.q1]\n{key} = {value}\n")
    path = folder / "bayguard.toml"
    path.write_text(text + extra)
    return path


def bayguard(*arguments, python=sys.executable):
    command = [python, "-m", "bayguard", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=90, check=False)


def resealed(folder, **changes):
    """A sound copy of the reference model, with changes to its manifest."""
    if not folder.exists():
        shutil.copytree(BUNDLED / "reference", folder)
    manifest = ResistorManifest.model_validate_json((folder / "manifest.json").read_bytes())
    manifest = manifest.model_copy(update=changes)
    manifest = manifest.model_copy(update={"checksum": manifest.digest()})
    (folder / "manifest.json").write_text(manifest.model_dump_json())
    return folder


def means_c(state):
    return [state["poles"][pole]["mean_c"] for pole in "ABC"]


class Bay:
    """A commissioned breaker at 20 °C, in virtual time. Each action returns its state."""

    def __init__(self, folder, points=(), **breaker):
        """`points` are more of the module's, as TOML text by name. They start at 0."""
        self._io = "\n".join([CONTACT, *(f"{name} = {points[name]}" for name in points)])
        self._config = config.load(configure(folder, io=self._io, **breaker))
        self._replay = Replay(self._config)
        self.folder, self.events, self.count, self.now_s = folder, [], 0, 0
        self.at(0, ambient=20, closings=0, water=5, closed=0, **dict.fromkeys(points, 0))

    def at(self, now_s, **points):
        return self._feed(now_s, points={f"io.{name}": value for name, value in points.items()})

    def step(self, now_s, steps=1):
        self.count += steps
        return self.at(now_s, closings=self.count)

    def waveform(
        self, now_s, pole="A", rms_a=170, count=None, name="first", flaw="none", **changes
    ):
        return self._feed(
            now_s, breaker="q1", closing=closing_message(name, pole, rms_a, count, flaw) | changes
        )

    def close(self, now_s, rms_a):
        self.step(now_s)
        return [self.waveform(now_s, pole, rms_a, self.count, self.count) for pole in "ABC"][-1]

    @property
    def site(self):
        return self._replay._site

    def order(self, now_s, action, **fields):
        self.at(now_s)
        self.site.obey(
            now_s, REQUEST.validate_python({"action": action, "by": "test"} | fields), "cli"
        )
        return self.at(now_s)

    def reload(self, **breaker):
        self.reconfigure(config.load(configure(self.folder, io=self._io, **breaker)))
        return self.site.report_breaker(self.now_s, "q1")

    def reconfigure(self, settings):
        self._config = settings
        self.site.reconfigure(settings, Models.load(settings), Reading.awaited(self.now_s, 5))

    def restarted(self, **breaker):
        settings = config.load(configure(self.folder, io=self._io, **breaker)) if breaker else None
        stored = TypeAdapter(Snapshot)
        snapshot = stored.validate_json(stored.dump_json(self.site.snapshot()))
        return Site(settings or self._config, Reading.awaited(self.now_s, 5), snapshot)

    def booked(self):
        """In words, what heats each pole for each recent closing; one word if the poles agree."""
        told = []
        for entry in self.site.breakers["q1"].books.thermal.journal().entries:
            if isinstance(entry, Heating):
                poles = zip(*entry.booking, strict=True)
                words = ["design" if whole else "light" if a2s else "none" for whole, a2s in poles]
                told.append(" ".join(words) if len(set(words)) > 1 else words[0])
        return told

    def closings(self):
        return [event for event in self.events if event["kind"] == "closing"]

    def alarms(self):
        last = {event["name"]: event["active"] for event in self.events if event["kind"] == "alarm"}
        return {name for name, active in last.items() if active}

    def _feed(self, now_s, **line):
        self.now_s, self.last = now_s, self._replay.feed({"t": now_s, **line})
        self.events += self.last["events"]
        return self.last["breakers"]["q1"]
