"""What the model was told beforehand, and how much the screen bore it out."""

import numpy as np

from screenvoi.memo.pdf import Table
from screenvoi.models.fit import Fit
from screenvoi.results.phrases import shortened

DOUBT = 0.1  # how far the screen must move a kinship from its prior to have said something


def knowledge_table(fit: Fit) -> Table:
    known = fit.study.knowledge
    found = [_kinship(fit, name) for name in known.likeness]
    found += [_predictor(fit, name) for name in known.predictors]
    rows = [[shortened(text, 200), *rest] for text, rest in zip(known.sources, found, strict=True)]
    return Table(["Source", "Finding", "Weight (90%)"], rows, 2)


def _kinship(fit: Fit, name: str) -> list[str]:
    if (draws := fit.scalars.get(f"kinship[{name}]")) is None:
        return [f"Not used by {fit.model.name}", "–"]
    moved = np.median(draws) - 1 / (1 + np.exp(-np.ravel(fit.model.priors.get("kinship", 0))[0]))
    finding = "Like levels do behave alike" if moved > 0 else "The screen plays it down"
    return [finding if abs(moved) > DOUBT else "The screen can barely tell", _spread(draws)]


def _predictor(fit: Fit, name: str) -> list[str]:
    if (draws := fit.scalars.get(f"predictor_part[{name}]")) is None:
        return [f"Not used by {fit.model.name}", "–"]
    low, high = np.quantile(draws, [0.05, 0.95])
    clear = f"Explains about {np.median(draws**2):.0%} of the variation" + ", inversely" * int(
        high < 0
    )
    return [clear if low * high > 0 else "No clear use, so it fades out", _spread(draws)]


def _spread(draws: np.ndarray) -> str:
    return "{:.2f} ({:.2f} to {:.2f})".format(*np.quantile(draws, [0.5, 0.05, 0.95])).replace(
        "-", "−"
    )
