"""One look for every figure, and its way into a page."""

import base64
import copy
import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from plotnine import element_blank, element_line, element_text, ggplot, theme, theme_minimal
from plotnine._mpl.gridspec import p9GridSpec

from screenvoi.files import TEMPLATES
from screenvoi.phrases import money, shortened

ACCENT, TINT, INK, GREY, LIGHT = "#0b6470", "#bcdadd", "#1d2730", "#8a949c", "#e3e7ea"
FAMILY = "Source Sans 3"
FULL_WIDTH = 6.85  # inches between the page's margins

for _font in (TEMPLATES / "fonts").glob("*.ttf"):
    fontManager.addfont(_font)


def look(height: float, width: float = FULL_WIDTH, grid: str = "y") -> theme:
    return theme_minimal(base_size=9, base_family=FAMILY) + theme(
        figure_size=(width, height),
        text=element_text(color=INK),
        axis_text=element_text(size=8.5, color=INK),
        axis_text_x=element_text(margin={"t": 3, "unit": "pt"}),
        axis_text_y=element_text(margin={"r": 5, "unit": "pt"}),
        axis_ticks=element_blank(),
        strip_text=element_text(size=9),
        panel_grid_minor=element_blank(),
        panel_grid_major_x=element_line(color=LIGHT, size=0.5) if "x" in grid else element_blank(),
        panel_grid_major_y=element_line(color=LIGHT, size=0.5) if "y" in grid else element_blank(),
        legend_position="none",
        plot_margin=0.005,
    )


def plain(text: str, most: int = 100) -> str:
    """Two dollar signs would otherwise start a formula."""
    return shortened(" ".join(text.split()), most).replace("$", r"\$")


def money_labels(currency: str) -> Callable[[Any], list[str]]:
    return lambda breaks: [plain(money(amount, currency, 3)) for amount in breaks]


def as_image(plot: ggplot) -> str:
    """A data URL of the vector figure. Its text stays text, set in the page's own fonts."""
    # Given no figure, plotnine asks pyplot for one, and that opens a GUI backend where it can.
    plot, svg = copy.copy(plot), io.BytesIO()
    plot.figure = FigureCanvasAgg(Figure()).figure
    plot._gridspec = p9GridSpec(1, 1, plot.figure)
    style = mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "screenvoi"})
    with style, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the page finds a font for it
        plot.save(svg, format="svg", verbose=False, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
