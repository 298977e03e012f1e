"""What the model was told beforehand, and how much the screen bore it out."""

import numpy as np

from screenvoi.models.fit import Fit
from screenvoi.models.parameters import EARLIER_SCREEN, PREDICTOR, RELATED
from screenvoi.output.pdf import PrintedTable
from screenvoi.phrases import shortened

DOUBT = 0.1  # how far the screen must move a kinship from its prior to have said something


def knowledge_table(fit: Fit) -> PrintedTable:
    known = fit.study.modelling.knowledge
    uses = [(RELATED, f"[{name}]") for name in known.likeness]
    uses += [(PREDICTOR, f"[{name}]") for name in known.predictors]
    sources = zip(known.sources(fit.study.response), [*uses, (EARLIER_SCREEN, "")], strict=False)
    rows = [[shortened(text, 200), *_finding(fit, *use)] for text, use in sources]
    return PrintedTable(["Source", "Finding", "Weight (90%)"], rows, 2)


def _finding(fit: Fit, label: str, index: str) -> list[str]:
    """From the parameter that the program's header gives this label."""
    name = next(iter(fit.model.program.labelled(label)), "") + index
    if (draws := fit.scalars.get(name)) is None:
        return [f"Not used by {fit.model.name}", "–"]
    middle, low, high = np.quantile(draws, [0.5, 0.05, 0.95])
    if label == EARLIER_SCREEN:
        finding = "Mostly assumed, not learned"
    elif label == RELATED:
        moved = middle - fit.prior_medians.get(name, middle)
        finding = "Like levels do behave alike" if moved > 0 else "The screen plays it down"
        finding = finding if abs(moved) > DOUBT else "The screen can barely tell"
    elif low * high > 0:
        finding = f"Explains about {np.median(draws**2):.0%} of the variation"
        if high < 0:
            finding += ", inversely"
    else:
        finding = "No clear use, so it fades out"
    return [finding, f"{middle:.2f} ({low:.2f} to {high:.2f})"]
