"""Write an output folder: all files together or none, and never over a user's file."""

import hashlib
import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock

from screenvoi import interrupts
from screenvoi.errors import InputError
from screenvoi.progress import log
from screenvoi.saved.names import FIRST_SHEET, SHEET
from screenvoi.scratch import scratch_folder

MANIFEST = ".written.json"  # hashes of what was written, to tell it from what someone has edited
OWNER = ".study"  # which study a folder that was not named by --out belongs to
type Manifest = dict[str, dict[str, str | None]]


class Outputs:
    def __init__(self, folder: Path, scratch: Path, inputs: Collection[Path]) -> None:
        self.folder, self._scratch, self._inputs = folder, scratch, inputs
        self.written: dict[str, Path] = {}  # where each file went
        self.set_aside: list[str] = []  # contradicted files: kept under another name if not renewed
        self.discard: list[str] = []  # patterns of others, not worth keeping unless edited
        self._keys: dict[str, str] = {}

    def stage(self, name: str) -> Path:
        """Where to write a file until all are ready."""
        self.written[name] = self.folder / name
        (self._scratch / name).parent.mkdir(exist_ok=True)
        return self._scratch / name

    def is_current(self, name: str, key: str) -> bool:
        """Was this file written under the same key, and left alone since? If so, it can stay."""
        self._keys[name] = key
        entry, path = _manifest(self.folder).get(name, {}), self.folder / name
        return entry.get("key") == key and path.is_file() and entry["hash"] == _hash(path)

    def commit(self) -> None:
        manifest = _manifest(self.folder)

        def replaceable(path: Path) -> bool:
            return _is_replaceable(path, self.folder, self._inputs, manifest)

        for name, target in self.written.items():
            if name in (SHEET, FIRST_SHEET):
                self.written[name] = sheet_path(self.folder, name, self._inputs)
            elif target.resolve() in self._inputs:
                raise InputError(f"The study reads {target}, an output's name. Use another --out.")
        aside = [path for path in self.written.values() if not replaceable(path)]
        aside += [self.folder / name for name in self.set_aside if name not in self.written]
        fresh = {name: _hash(self._scratch / name) for name in self.written}
        stale = [path for name in self.discard for path in self.folder.glob(name)]
        with interrupts.held_back():
            for path in filter(replaceable, set(stale) - set(self.written.values())):
                path.unlink()
            for path in filter(Path.exists, aside):
                kept = next(p for p in _numbered(path, "_earlier_") if not p.exists())
                log.info("Kept the earlier %s as %s", path.name, path.rename(kept).name)
            for name, target in self.written.items():
                target.parent.mkdir(exist_ok=True)
                (self._scratch / name).replace(target)
                manifest[self._name(target)] = {"hash": fresh[name], "key": self._keys.get(name)}
            (self._scratch / MANIFEST).write_text(json.dumps(manifest, indent=1))
            (self._scratch / MANIFEST).replace(self.folder / MANIFEST)

    def _name(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()


def _manifest(folder: Path) -> Manifest:
    try:
        return json.loads((folder / MANIFEST).read_text())
    except OSError, ValueError:
        return {}


def _is_replaceable(path: Path, folder: Path, inputs: Collection[Path], manifest: Manifest) -> bool:
    written = manifest.get(path.relative_to(folder).as_posix(), {}).get("hash")
    ours = path.is_file() and written == _hash(path)
    return path.resolve() not in inputs and (ours or not path.exists())


def sheet_path(folder: Path, name: str, inputs: Collection[Path]) -> Path:
    """Where a new sheet goes: past those that were filled in, or that the study reads."""
    paths, manifest = _numbered(folder / name, "_"), _manifest(folder)
    return next(path for path in paths if _is_replaceable(path, folder, inputs, manifest))


def refuse_existing(path: Path, option: str = "--out") -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} exists and is never overwritten. Name another with {option}.")


@contextmanager
def new_file(path: Path, option: str = "--out") -> Iterator[Path]:
    """Claim a name for a file that will be the user's own, such as a study or a sheet to fill."""
    refuse_existing(path, option)
    try:
        with interrupts.held_back():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(exist_ok=False)
            yield path
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Use {option}.") from None


def own_folder(wanted: Path, study_file: Path) -> Path:
    """`wanted`, or the next numbered folder if that one holds another study's outputs."""
    for folder in _numbered(wanted, "_"):
        owner, marker = os.path.relpath(study_file.resolve(), folder.resolve()), folder / OWNER
        with suppress(OSError):  # writing the outputs will say what is wrong
            folder.mkdir(parents=True, exist_ok=True)
            if not marker.exists():
                marker.write_text(owner, "utf-8")
            if marker.read_text("utf-8") != owner:
                continue
        break
    return folder


@contextmanager
def outputs(folder: Path, inputs: Collection[Path] = ()) -> Iterator[Outputs]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with scratch_folder(folder) as scratch:
            staged = Outputs(folder, scratch, inputs)
            yield staged
            with FileLock(folder / ".lock"):
                staged.commit()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error}. Choose another --out.") from None


def _numbered(path: Path, joint: str) -> Iterator[Path]:
    yield path
    for number in count(2 if joint == "_" else 1):
        yield path.with_name(f"{path.stem}{joint}{number}{path.suffix}")


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
