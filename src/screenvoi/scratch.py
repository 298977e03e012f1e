"""Scratch folders that go when their run ends or, if it was killed, when a later run starts.

A run locks its folder and only then signs it. The system drops the lock however the run ends, so a
signed folder that can be locked has no living owner.
"""

import errno
import os
import platform
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from screenvoi.errors import MachineError

TEMPORARY, UNFINISHED = "screenvoi-", ".unfinished-"
MOVE_TEMPORARY = "set TMPDIR to another folder"
_LOCK, _SIGNATURE, _FILES = "lock", "made-by", "files"
_WRITE_FAILURES = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS}


def failed_write(folder: Path, cause: str, move: str = MOVE_TEMPORARY) -> MachineError:
    return MachineError(
        f"Cannot write to {folder}: {cause}. Free some space there, raise any quota or limit on "
        f"file size (`ulimit -f`), or {move}."
    )


@contextmanager
def scratch_folder(parent: Path, prefix: str = UNFINISHED) -> Iterator[Path]:
    """An empty folder under `parent`, from which files can be renamed into place."""
    remove_abandoned(parent, prefix)
    holder = Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
    try:
        with FileLock(holder / _LOCK):
            (holder / _SIGNATURE).write_bytes(_signature(holder))
            (holder / _FILES).mkdir()
            yield holder / _FILES
    finally:
        _remove(holder)


@contextmanager
def working_folder(parent: Path, prefix: str, move: str) -> Iterator[Path]:
    """A scratch folder whose failed writes reach the user as advice, ending with `move`."""
    with ExitStack() as stack:
        folder = None
        try:
            parent.mkdir(parents=True, exist_ok=True)
            folder = stack.enter_context(scratch_folder(parent, prefix))
            yield folder
        except OSError as error:
            if folder and error.errno not in _WRITE_FAILURES:
                raise
            raise failed_write(parent, error.strerror or str(error), move) from None


@contextmanager
def temporary_folder() -> Iterator[Path]:
    with working_folder(temporary_root(), TEMPORARY, MOVE_TEMPORARY) as folder:
        yield folder


def temporary_root() -> Path:
    try:
        return Path(tempfile.gettempdir())
    except OSError:  # Python tries a write in each of the usual places
        usual = Path(os.environ.get("TMPDIR") or "/tmp")
        raise failed_write(usual, "no temporary folder accepts a file") from None


def remove_abandoned(parent: Path, prefix: str = UNFINISHED) -> None:
    """Remove the scratch folders of this user's dead runs on this computer, and nothing else."""
    for holder in parent.glob(f"{prefix}*"):
        with suppress(OSError):  # it is in use (Timeout), unsigned, or already gone
            ours = not holder.is_symlink() and holder.stat().st_uid == os.getuid()
            if ours and (holder / _SIGNATURE).read_bytes() == _signature(holder):
                with FileLock(holder / _LOCK, timeout=0):
                    pass  # an owner never takes its lock again
                _remove(holder)


def _signature(holder: Path) -> bytes:
    # A shared drive may not show another computer's locks, and a renamed copy is the user's own.
    return os.fsencode(f"screenvoi on {platform.node()}, as {holder.name}\n")


def _remove(holder: Path) -> None:
    # The signature goes last, so that a later run can finish a removal that was cut short.
    shutil.rmtree(holder / _FILES, ignore_errors=True)
    shutil.rmtree(holder, ignore_errors=True)
