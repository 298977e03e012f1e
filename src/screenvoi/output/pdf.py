"""Render a template to PDF, fetching nothing from outside the templates."""

import contextlib
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from jinja2 import FileSystemLoader, StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from screenvoi.errors import InputError, ToolchainError
from screenvoi.files import TEMPLATES
from screenvoi.reading.files import read_text
from screenvoi.scratch import temporary_folder

try:
    with contextlib.redirect_stdout(io.StringIO()):  # WeasyPrint prints its own long notice
        from weasyprint import HTML
        from weasyprint.text.fonts import FontConfiguration
        from weasyprint.urls import FatalURLFetchingError, URLFetcher
except OSError as error:
    raise ToolchainError(
        "The PDF needs Pango, which was not found. Install it with `sudo apt install "
        "libpango-1.0-0 libpangoft2-1.0-0` (Debian, Ubuntu), `brew install pango` (macOS) or "
        f"`conda install -c conda-forge pango`.\n({str(error).partition(':')[0]})"
    ) from None

PAGE_ONE_SCALES = (1.08, 0.98, 0.88, 0.76)
FITS_THE_PAGE, FITS_IN_SMALL_TYPE = 96, 136  # a table's width, in characters


@dataclass(frozen=True)
class PrintedTable:
    """Cells as they are to be printed."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # the first columns are words; the rest are figures, set right
    marked: int | None = None  # a row to pick out

    @property
    def crowding(self) -> str:
        """Small type if its words would not fit side by side, and broken words as a last resort."""
        columns = zip(self.header, *self.rows, strict=True)
        width = sum(max(map(len, " ".join(cells).split()), default=0) + 3 for cells in columns)
        if width <= FITS_THE_PAGE:
            return ""
        return "crowded" if width <= FITS_IN_SMALL_TYPE else "crowded overfull"

    def split_if_overfull(self) -> tuple[PrintedTable, PrintedTable]:
        """The words, and then the figures under the same first column. Or itself, and no rows."""
        if "overfull" not in self.crowding:
            return self, PrintedTable([], [])
        lines, cut = [self.header, *self.rows], self.text_columns
        words, figures = [x[:cut] for x in lines], [[x[0], *x[cut:]] for x in lines]
        return PrintedTable(words[0], words[1:], cut), PrintedTable(figures[0], figures[1:])


def render(name: str, content: dict[str, Any], own_template: Path | None = None) -> bytes:
    folders = [TEMPLATES, *([own_template.resolve().parent] if own_template else [])]

    class TemplateFiles(URLFetcher):
        def fetch(self, url: str, headers: Any = None) -> Any:
            parts = urlsplit(url)
            path = Path(url2pathname(parts.path)).resolve() if parts.scheme == "file" else None
            inside = path and not parts.netloc and any(map(path.is_relative_to, folders))
            if parts.scheme != "data" and not inside:
                raise ValueError("only files beside the template can be used")
            return super().fetch(url, headers)

    environment = SandboxedEnvironment(
        loader=FileSystemLoader(TEMPLATES), autoescape=True, undefined=StrictUndefined
    )
    try:
        if own_template:
            template = environment.from_string(read_text(own_template))
        else:
            template = environment.get_template(name)
        with temporary_folder() as scratch:
            # Left alone, WeasyPrint copies fonts to a folder that only garbage collection removes.
            fonts = FontConfiguration()
            fonts._folder = scratch
            for scale in PAGE_ONE_SCALES:
                html = template.render(content, scale=scale, shipped=TEMPLATES.as_uri())
                fetcher = TemplateFiles(fail_on_errors=True)
                source = HTML(string=html, base_url=f"{folders[-1]}/", url_fetcher=fetcher)
                document = source.render(font_config=fonts)
                if not any("end-of-page-one" in page.anchors for page in document.pages[1:]):
                    break
            return document.write_pdf()
    except (TemplateError, FatalURLFetchingError) as error:
        line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
        cause = f" ({error.__cause__})" if error.__cause__ else ""
        raise InputError(f"In the template {own_template or name}{line}: {error}{cause}.") from None
