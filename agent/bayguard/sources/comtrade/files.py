"""The forms that a record is kept in: a CFG with its DAT, a CFF, or a zip of either."""

import hashlib
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path, PurePath
from typing import NamedTuple

from bayguard.errors import InputError

LARGEST_BYTES = 128 << 20  # of a file, packed or unpacked
LARGEST_CFG_BYTES = 1 << 20
MOST_MEMBERS = 100
PAIR, ZIPPED = (".cfg", ".dat"), (".zip", ".zic")
SUFFIXES = (*PAIR, ".cff", *ZIPPED)

CFF_HEADING = re.compile(
    rb"--- *file type *: *(CFG|INF|HDR|DAT)[^\r\n]{0,40}?---[ \t]*(?:\r\n?|\n)", re.I
)


class Parts(NamedTuple):
    cfg: bytes
    dat: bytes

    @property
    def digest(self) -> str:
        """The same under any name, and zipped or not."""
        digest = hashlib.sha256(self.cfg)
        digest.update(self.dat)
        return digest.hexdigest()


def load(path: Path) -> Parts:
    """Either file of a pair names the record."""
    if (suffix := path.suffix.lower()) not in SUFFIXES or not path.is_file():
        raise InputError(f"is not a file that ends in one of {', '.join(SUFFIXES)}")
    if suffix in ZIPPED:
        return _unzipped(_read(path))
    names = [str(path)]
    if suffix in PAIR:  # listing the folder for each record would take the square of the time
        [other] = set(PAIR) - {suffix}
        spellings = (path.with_suffix(each) for each in (other, other.upper(), other.title()))
        names += [str(each) for each in spellings if each.exists()][:1]
    return _parts(names, lambda name: _read(Path(name)))


def _parts(names: Iterable[str], read: Callable[[str], bytes]) -> Parts:
    found: dict[str, str] = {}
    for name in names:
        file = PurePath(name)
        if (suffix := file.suffix.lower()) in (*PAIR, ".cff") and not file.name.startswith("._"):
            if suffix in found:
                raise InputError(f"is more than one record: {found[suffix]} and {name}")
            found[suffix] = name
    if ".cff" in found:
        parts = _split(read(found[".cff"]))
    elif missing := [suffix[1:].upper() for suffix in PAIR if suffix not in found]:
        raise InputError(f"has no {missing[0]} file")
    else:
        parts = Parts(read(found[".cfg"]), read(found[".dat"]))
    _within(len(parts.cfg), LARGEST_CFG_BYTES, "its CFG")
    return parts


def _split(cff: bytes) -> Parts:
    sections, last = dict[bytes, bytes](), None
    for heading in CFF_HEADING.finditer(cff, endpos=8 * LARGEST_CFG_BYTES):
        if last:
            sections[last[1].upper()] = cff[last.end() : heading.start()]
        if heading[1].upper() == b"DAT" and b"CFG" in sections:  # it is last, and may be binary
            return Parts(sections[b"CFG"], cff[heading.end() :])
        last = heading
    raise InputError("has no CFG section with a DAT section after it")


def _unzipped(packed: bytes) -> Parts:
    def read(name: str) -> bytes:
        member = archive.getinfo(name)
        _within(member.file_size, LARGEST_BYTES, f"unpacked, {name}")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InputError(f"{name} is not deflated")  # the others unpack without a bound
        with archive.open(member) as file:
            return file.read(member.file_size + 1)

    if packed.count(b"PK\x01\x02") > MOST_MEMBERS:  # before the library lists them all
        raise InputError(f"holds more than the limit of {MOST_MEMBERS} files")
    try:
        with zipfile.ZipFile(io.BytesIO(packed)) as archive:
            return _parts(archive.namelist(), read)
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OverflowError,
        RuntimeError,
        ValueError,
    ) as error:
        raise InputError(f"is a truncated, damaged or locked zip: {error}") from error


def _read(path: Path) -> bytes:
    if not path.is_file():  # a pipe would never end
        raise InputError(f"{path.name} is not a file")
    _within(path.stat().st_size, LARGEST_BYTES, path.name)
    return path.read_bytes()


def _within(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(f"{what} has {size} bytes, which is over the limit of {limit >> 20} MiB")
