"""A Stan program: its source with every include, and the defaults written in its header."""

import hashlib
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from screenvoi.engine.settings import ModelChoices
from screenvoi.errors import InputError, unknown
from screenvoi.files import STAN
from screenvoi.validation import validated

DEFAULT_MODEL = "plateau"
SHIPPED = ("plateau", "logit", "logit-additive", "tobit", "gaussian", "kinetics")
PRECEDENT = STAN / "precedent.stan"  # shipped too, but not a model of yields

_INCLUDE = re.compile(r"""^[ \t]*#include[ \t]+["<]?([^">\s]+)[">]?.*$""", re.MULTILINE)
_HEADER = re.compile(r"^//\|[ \t]?(.*)$", re.MULTILINE)


class Header(ModelChoices):
    """The `//|` lines of a program, which are TOML."""

    about: str = "a model written for this study"
    ceiling: str | None = None  # the parameter that says how high the yield can go
    uses: list[Literal["repeats", "knowledge"]] = []  # the optional data that it acts on
    roles: dict[str, str] = {}  # for each part that a factor can play, a pattern for its name


@dataclass(frozen=True)
class Program:
    name: str
    path: Path
    code: str  # includes pasted in, header left out: exactly what decides the binary
    header: Header

    @property
    def source_hash(self) -> str:
        return hashlib.sha256(self.code.encode()).hexdigest()

    def included_files(self) -> dict[str, Path]:
        """By the name that each is included under."""
        found: dict[str, Path] = {}
        _pasted(self.path, [self.path.parent, STAN], (), found)
        return found

    def is_shipped(self) -> bool:
        return self.path.is_relative_to(STAN)

    def is_on_disk(self) -> bool:
        try:
            return load_program(self.path).code == self.code
        except InputError:
            return False


def load_program(model: str | Path, folder: Path = Path()) -> Program:
    """A shipped program by name, or a `.stan` file by its path from `folder`."""
    if model in SHIPPED:
        name, path = str(model), STAN / f"{model}.stan"
    elif Path(model).suffix == ".stan":
        name, path = Path(model).name, (folder / model).resolve()
    else:
        raise InputError(
            f"There is no model '{model}'. {unknown(str(model), SHIPPED)} "
            "Your own program is named by its path, ending in .stan."
        )
    if not path.is_file():
        raise InputError(f"The Stan program {path} does not exist. Check the path.")
    code = _HEADER.sub("", _pasted(path, [path.parent, STAN], (), {})).strip()
    return Program(name, path, code, validated(Header, _header(path), f"the header of {path}"))


def editable_text(program: Program) -> str:
    """The program with its whole-block includes written out, and the shared pieces left shared."""

    def written_out(line: re.Match[str]) -> str:
        if not line[0].startswith("#"):
            return line[0]
        included = _HEADER.sub("", (STAN / line[1]).read_text("utf-8")).strip()
        return _INCLUDE.sub(written_out, included)

    return _INCLUDE.sub(written_out, program.path.read_text("utf-8"))


def _header(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads("\n".join(_HEADER.findall(path.read_text("utf-8", "replace"))))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"The //| lines of {path} are not valid TOML: {error}.") from None


def _pasted(
    path: Path, folders: list[Path], within: tuple[Path, ...], found: dict[str, Path]
) -> str:
    if path in within:
        raise InputError(f"{path} includes itself. Remove that #include.")

    def paste(line: re.Match[str]) -> str:
        for folder in folders:
            if (folder / line[1]).is_file():
                found[line[1]] = (folder / line[1]).resolve()
                return _pasted(found[line[1]], folders, (*within, path), found).strip()
        raise InputError(
            f"{path} includes {line[1]}, which is neither beside it nor among the shipped files."
        )

    return _INCLUDE.sub(paste, path.read_text("utf-8", "replace"))
