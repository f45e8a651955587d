"""Device profiles: the TOML files beside this one, or a user's own."""

from pathlib import Path
from typing import Any

from bayguard.config.common import Source, read_toml, validated
from bayguard.config.devices import Profile
from bayguard.errors import InputError

BUNDLED = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}


def expand(tables: dict[str, Any], path: Path) -> None:
    """Replaces each device's `profile` by what it says, under the device's own keys."""
    devices = Source(path.parent, tables).table("devices") or {}
    for name, device in devices.items():
        if isinstance(device, dict) and "profile" in device:
            wanted = str(device.pop("profile"))
            if not (file := BUNDLED.get(wanted, path.parent / wanted)).is_file():
                raise InputError(
                    f"{path}:\n  devices.{name}.profile: {wanted!r} is neither a file nor one of "
                    + ", ".join(BUNDLED)
                )
            validated(profile := read_toml(file), file, Profile)
            devices[name] = _overlaid(profile, device)


def _overlaid(below: Any, above: Any) -> Any:
    if not (isinstance(below, dict) and isinstance(above, dict) and above):
        return above
    return below | {key: _overlaid(below.get(key), value) for key, value in above.items()}
