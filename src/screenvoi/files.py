"""Where the files that ship with the package are, and where its cache is."""

import os
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries these folders inside the package; a checkout has them at its top.
_ROOT = _PACKAGE if (_PACKAGE / "stan").is_dir() else _PACKAGE.parents[1]
STAN = _ROOT / "stan"
TEMPLATES = _ROOT / "reports" / "templates"


def cache_folder() -> Path:
    return Path(os.environ.get("SCREENVOI_CACHE") or user_cache_path("screenvoi")).resolve()
