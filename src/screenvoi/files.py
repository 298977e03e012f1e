"""Where the files that ship with the package are, and where its cache is."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from screenvoi.errors import MachineError

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries these folders inside the package; a checkout has them at its top.
_ROOT = _PACKAGE if (_PACKAGE / "stan").is_dir() else _PACKAGE.parents[1]
STAN = _ROOT / "stan"
TEMPLATES = _ROOT / "reports" / "templates"
LINKS = Path("/tmp")  # not TMPDIR, which can change: compiled programs remember the path


def suits_make(path: Path) -> bool:
    """make and conda's compiler split a path at a space, and stanc and the linker at a comma."""
    return bool(re.fullmatch(r"[\w./@+-]+", str(path)))


def cache_folder() -> Path:
    """By a link with a plain name, if its own path would not do for compiling."""
    folder = Path(os.environ.get("SCREENVOI_CACHE") or user_cache_path("screenvoi")).resolve()
    if suits_make(folder):
        return folder
    links = LINKS / f"links-of-screenvoi-{os.getuid()}"
    links.mkdir(0o700, exist_ok=True)
    if links.is_symlink() or links.stat().st_uid != os.getuid():
        raise MachineError(
            f"{links} belongs to someone else. Set SCREENVOI_CACHE to a folder whose path has no "
            "space or comma."
        )
    link = links / hashlib.sha256(os.fsencode(folder)).hexdigest()[:12]
    folder.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(folder)
    return link
