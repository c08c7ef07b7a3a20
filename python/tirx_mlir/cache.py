"""A folder of compiled code that processes share. Whatever goes wrong with it is only a miss."""

import contextlib
import functools
import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import llvmlite

import tirx_dialect
import tirx_lowering
from tirx_dialect.bindings import ir
from tirx_lowering.registry import IMPORTED_AT

DEFAULT_MEGABYTES = 256
MAX_ENTRIES = 2048
"""Each write lists the folder, which must stay quick."""

_SUFFIX = ".tirx"
_DIGEST_BYTES = hashlib.sha256().digest_size


def _digest(parts: Iterable[bytes | str]) -> bytes:
    total = hashlib.sha256()
    for part in parts:
        content = part if isinstance(part, bytes) else os.fsencode(part)
        total.update(len(content).to_bytes(8, "little"))
        total.update(content)
    return total.digest()


def file_stamp(path: str | Path) -> str:
    """What tells one build of a large file from another, without reading it."""
    status = os.stat(path)
    return f"{status.st_size} {status.st_mtime_ns}"


@functools.cache
def compiler_version() -> bytes | None:
    """A digest of the compiler's source. None if this process may be running an older text."""
    roots = [tirx_dialect.__file__, tirx_lowering.__file__, __file__]
    try:
        files = sorted(file for root in roots for file in Path(root).parent.rglob("*.py"))
        texts = [file.read_bytes() for file in files]
        if not files or any(file.stat().st_mtime > IMPORTED_AT for file in files):
            return None
        return _digest([sys.version, llvmlite.__version__, file_stamp(ir.__file__), *texts])
    except OSError:
        return None


def _folder() -> Path | None:
    if named := os.environ.get("TIRX_CACHE_DIR"):
        return Path(os.path.expanduser(named))
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(base, "tirx-mlir") if os.path.isabs(base) else None


def _size_bound() -> int:
    megabytes = os.environ.get("TIRX_CACHE_MB") or str(DEFAULT_MEGABYTES)
    if not re.fullmatch(r"\d{1,12}(\.\d+)?", megabytes):
        raise ValueError(f"TIRX_CACHE_MB must be a number of megabytes, not '{megabytes}'")
    return int(float(megabytes) * 2**20)


def _evict(folder: Path, bound: int) -> None:
    """Keep the most recently used entries that fit. Drafts that a killed writer left count too."""
    entries = []
    for file in os.scandir(folder):
        if file.name.endswith(_SUFFIX):
            with contextlib.suppress(OSError):
                entries.append((file.stat().st_mtime_ns, file.stat().st_size, file.path))
    for count, (_, size, path) in enumerate(sorted(entries, reverse=True)):
        bound -= size
        if bound < 0 or count >= MAX_ENTRIES:
            with contextlib.suppress(OSError):
                os.unlink(path)


@dataclass(frozen=True)
class Entry:
    """The file for one key. It starts with a digest of its name and its content."""

    path: Path
    size_bound: int

    def read(self) -> bytes | None:
        try:
            held = self.path.read_bytes()
        except OSError:
            return None
        content = held[_DIGEST_BYTES:]
        if held[:_DIGEST_BYTES] != _digest([self.path.name, content]):
            return None
        with contextlib.suppress(OSError):
            os.utime(self.path)
        return content

    def write(self, content: bytes) -> None:
        if _DIGEST_BYTES + len(content) > self.size_bound:
            return
        folder = self.path.parent
        with contextlib.suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor, draft = tempfile.mkstemp(_SUFFIX, "draft-", folder)
            try:
                with open(descriptor, "wb") as file:
                    file.write(_digest([self.path.name, content]) + content)
                os.replace(draft, self.path)
            finally:
                Path(draft).unlink(missing_ok=True)
            _evict(folder, self.size_bound)


def entry_for(key: Callable[[], Iterable[bytes | str]]) -> Entry | None:
    """The entry for a key under this compiler, or None if the cache is off."""
    if os.environ.get("TIRX_CACHE") == "0" or (folder := _folder()) is None:
        return None
    if (version := compiler_version()) is None:
        return None
    return Entry(folder / (_digest([version, *key()]).hex() + _SUFFIX), _size_bound())


def remembered(key: Iterable[str], build: Callable[[], bytes]) -> bytes:
    """What `build` gives, from the cache if it is there."""
    if (entry := entry_for(lambda: key)) is None:
        return build()
    if (content := entry.read()) is None:
        entry.write(content := build())
    return content
