"""A Stan program: its source with every include, its header, and what it declares."""

import hashlib
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from screenvoi.engine.settings import ModelChoices, SamplerSettings
from screenvoi.errors import InputError, unknown
from screenvoi.files import STAN
from screenvoi.validation import changed, validated

DEFAULT_MODEL = "plateau"
SHIPPED = ("plateau", "logit", "logit-additive", "tobit", "gaussian", "kinetics")
STARTER = STAN / "starter.stan"  # to be copied and edited
PRECEDENT = STAN / "precedent.stan"  # shipped too, but not a model of yields
TESTED = STAN / "tested.txt"  # the hash of each of these as it was shipped

HEADER_MARK = "//|"
CENSORED = "censored reaction"  # the label of a parameter that has a value for each
# Includes that are part of the model, so that a copy to edit has them written out.
WRITTEN_OUT = ("logit.stan", "functions/kernel.stan")


class Header(ModelChoices):
    """The `//|` lines of a program, which are TOML."""

    about: str = "a model written for this study"
    censored: bool = True  # at `below` and `above`, or else at the usual limits
    ceiling: str | None = None  # the parameter that says how high the yield can go
    labels: dict[str, str | list[str]] = {}  # what each variable's indices run over
    hidden: list[str] = []  # working variables, which no summary shows
    roles: dict[str, str] = {}  # for each part that a factor can play, a pattern for its name
    sampler: SamplerSettings = SamplerSettings()  # where the study is silent


@dataclass(frozen=True)
class Variable:
    kind: str  # int, real, complex or tuple
    dimensions: int


@dataclass(frozen=True)
class Declarations:
    """What stanc finds in a program."""

    data: dict[str, Variable] = field(default_factory=dict)
    parameters: dict[str, Variable] = field(default_factory=dict)
    transformed: dict[str, Variable] = field(default_factory=dict)
    generated: dict[str, Variable] = field(default_factory=dict)
    code_hash: str = ""  # of the code without its comments and layout


@dataclass(frozen=True)
class Program:
    name: str
    path: Path
    code: str  # includes pasted in, header left out: exactly what decides the binary
    header: Header
    declared: Declarations = field(default_factory=Declarations)

    @property
    def source_hash(self) -> str:
        return hashlib.sha256(self.code.encode()).hexdigest()

    def takes(self, name: str) -> bool:
        return name in self.declared.data

    def gives(self, name: str) -> bool:
        return name in self.declared.generated

    def labelled(self, kind: str) -> list[str]:
        """The variables that the header gives this label."""
        return [name for name, label in self.header.labels.items() if label == kind]

    def sampler(self, asked: SamplerSettings) -> SamplerSettings:
        """What was asked for, and otherwise the program's own defaults."""
        return changed(self.header.sampler, **asked.model_dump(exclude_unset=True))

    def included_files(self) -> dict[str, Path]:
        """By the name that each is included under."""
        found: dict[str, Path] = {}
        _pasted(self.path, [self.path.parent, STAN], (), found)
        return found

    def shipped_as(self) -> str | None:
        """A file name. An edit in place makes it the user's own, with the checks that those get."""
        return dict(map(str.split, TESTED.read_text().splitlines())).get(self.source_hash)

    def is_shipped(self) -> bool:
        return self.shipped_as() is not None

    def is_on_disk(self) -> bool:
        try:
            return read_program(self.path).code == self.code
        except InputError:
            return False


def read_program(model: str | Path, folder: Path = Path()) -> Program:
    """A shipped program by name, or a `.stan` file by its path from `folder`. Stan is not asked."""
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
    lines = _pasted(path, [path.parent, STAN], (), {})
    code = "\n".join("" if line.startswith(HEADER_MARK) else line for line in lines).strip()
    return Program(name, path, code, validated(Header, _header(path), f"the header of {path}"))


def editable_text(path: Path, indent: str = "", with_header: bool = True) -> str:
    """A shipped program with its model written out, and the shared machinery left shared."""
    lines = []
    for line in _lines(path):
        if (name := _included(line)) in WRITTEN_OUT:
            margin = line[: line.index("#")]
            lines.append(editable_text(STAN / str(name), margin, with_header=False).strip("\n"))
        elif with_header or not line.startswith(HEADER_MARK):
            lines.append(line and indent + line)
    return "\n".join(lines) + "\n"


def _lines(path: Path) -> list[str]:
    return path.read_text("utf-8-sig", "replace").splitlines()


def _header(path: Path) -> dict[str, Any]:
    lines = [
        line.removeprefix(HEADER_MARK) for line in _lines(path) if line.startswith(HEADER_MARK)
    ]
    try:
        return tomllib.loads("\n".join(lines))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"The //| lines of {path} are not valid TOML: {error}.") from None


def _included(line: str) -> str | None:
    """The file that an #include line names."""
    words = line.split()
    return words[1].strip('"<>') if len(words) > 1 and words[0] == "#include" else None


def _pasted(
    path: Path, folders: list[Path], within: tuple[Path, ...], found: dict[str, Path]
) -> list[str]:
    if path in within:
        raise InputError(f"{path} includes itself. Remove that #include.")
    lines = []
    for line in _lines(path):
        if not (name := _included(line)):
            lines.append(line)
            continue
        if not (files := [folder / name for folder in folders if (folder / name).is_file()]):
            raise InputError(
                f"{path} includes {name}, which is neither beside it nor among the shipped files. "
                "If it was written for version 0.2, see the changelog."
            )
        found[name] = files[0].resolve()
        lines += _pasted(found[name], folders, (*within, path), found)
    return lines
