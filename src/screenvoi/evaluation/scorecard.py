"""What a replay shows: promised against realised value, with standard errors."""

import re
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from screenvoi.arrays import Floats
from screenvoi.engine.diagnostics import inside_90
from screenvoi.studies.naming import economics_text
from screenvoi.studies.response import Response
from screenvoi.studies.settings import Economics

RESAMPLES = 1000
OF_ONE_TABLE = ["worst_family", "median_family"]
# Each figure's label and format.
FIGURES = {
    "promised": ("Promised net value a screen", "money"),
    "realised": ("Realised net value a screen", "money"),
    "overpromise": ("Promised less realised", "money"),
    "promise_error": ("Promise error (mean over tables of that gap's size)", "money"),
    "worst_family": ("Realised on the worst table", "money"),
    "median_family": ("Realised on the median table", "money"),
    "always_lock_in": ("Baseline: always lock in", "money"),
    "always_8": ("Baseline: always run the model's first 8", "money"),
    "random_8": ("Baseline: always run 8 at random", "money"),
    "final_yield": ("True yield sent to the plant, %", "points"),
    "share_of_best": ("The same, as a share of the table's best", "share"),
    "rounds": ("Rounds run after the screen", "points"),
    "spent": ("Spent on them", "money"),
    "final_value": ("Value of that yield, less what was spent", "money"),
    "bought": ("Share of screens that bought a round", "share"),
    "stated_odds": ("Stated chance that those rounds pay", "share"),
    "paid": ("Share of them that paid", "share"),
    "odds_gap": ("Stated chance less the share that paid", "share"),
    "odds_as_run": ("Chance given to the part that the table could supply", "share"),
    "odds_gap_as_run": ("That chance less the share that paid", "share"),
    "promised_gain_of_8": ("Promised gain of the first 8, points", "points"),
    "gain_of_8": ("True gain of the first 8, points", "points"),
    "gain_inside": ("Gains with a PIT from 0.05 to 0.95", "share"),
    "crps": ("CRPS, points", "points"),
    "coverage": ("Coverage of 90% intervals", "share"),
    "pit_inside": ("Yields with a PIT from 0.05 to 0.95", "share"),
    "stated_to_qualify": ("Stated chance that a proposed reaction meets the limits", "share"),
    "qualified": ("Share of them that did", "share"),
    "suspected": ("Screens with a suspect result", "share"),
    "failed": ("Fits that failed their checks", "share"),
}


@dataclass(frozen=True)
class Scorecard:
    screens: pd.DataFrame  # one row for each screen and model
    economics: Economics
    response: Response = field(default_factory=Response)

    @property
    def models(self) -> list[str]:
        return list(self.screens.model.unique())

    @cached_property
    def figures(self) -> pd.DataFrame:
        """Tidy: family, model, figure, value, se, se_between_tables. The family `all` pools them.

        `se` comes from resampling screens within each table, so it takes the tables as fixed. Every
        model gets the same resamples, so a difference between models has a paired error.
        """
        groups = {"all": self.screens}
        if self.screens.family.nunique() > 1:
            groups |= dict(list(self.screens.groupby("family", sort=False)))
        rows = []
        for family, screens in groups.items():
            found = {name: _resampled(screens[screens.model == name]) for name in self.models}
            first, *others = self.models
            for other in others:
                gaps = {name: found[first][name] - found[other][name] for name in FIGURES}
                found[f"{first} less {other}"] = gaps
            rows += [
                (family, model, figure, values[0], pd.Series(values[1:]).std())
                for model, each in found.items()
                for figure, values in each.items()
            ]
        figures = pd.DataFrame(rows, columns=["family", "model", "figure", "value", "se"])
        by_table = figures[figures.family != "all"].groupby(["model", "figure"]).value.sem()
        between = by_table.reindex(pd.MultiIndex.from_frame(figures[["model", "figure"]]))
        of_a_mean = (figures.family == "all") & ~figures.figure.isin(OF_ONE_TABLE)
        return figures.assign(
            se=figures.se if self.screens.screen.nunique() > 1 else np.nan,
            se_between_tables=np.where(of_a_mean, between, np.nan),
        )

    def table(self, family: str = "all") -> pd.DataFrame:
        """For reading: a row a figure, a column a model, and errors in brackets."""
        figures = self.figures[self.figures.family == family]
        errors = (
            figures.se_between_tables if figures.se_between_tables.notna().any() else figures.se
        )
        shown = figures.assign(
            text=list(map(_text, figures.figure, figures.value, errors, strict=True))
        )
        table = shown.pivot(index="figure", columns="model", values="text")
        table = table.loc[list(FIGURES), figures.model.unique()]
        table = table[(table != "none").any(axis=1) | table.index.isin(["gain_of_8", "crps"])]
        table = table.rename(index=self.label)
        return table.rename_axis(index=None, columns=None)

    def label(self, figure: str) -> str:
        response, text = self.response, FIGURES[figure][0]
        words = {"points": response.gain_unit, "%": response.unit.strip() or "units"}
        words |= {
            "yield": response.quantity,
            "Yields": "Yields" if response.is_yield else "Results",
        }
        return re.sub(r"(?<=, )(points|%)$|yield|Yields", lambda found: words[found[0]], text)

    def by_family(self) -> pd.DataFrame:
        names = ["promised", "realised", "gain_of_8", "crps"]
        families = [family for family in self.figures.family.unique() if family != "all"]
        labels = {self.label(name): name.replace("_", " ") for name in names}
        parts = {f: self.table(f).loc[list(labels), self.models].T for f in families or ["all"]}
        return pd.concat(parts, names=["table", "model"]).rename(columns=labels)

    @property
    def heading(self) -> str:
        errors = "Standard errors are in brackets"
        if self.screens.family.nunique() > 1:
            errors += ": between tables for the whole, and between screens for each table"
        return (
            f"{len(self.screens) // len(self.models):,} screens. "
            f"{economics_text(self.economics, self.response)} "
            f"{errors}."
        )

    def __repr__(self) -> str:
        tables = [self.table(), *([self.by_family()] if self.screens.family.nunique() > 1 else [])]
        return "\n\n".join([self.heading, *(table.to_string() for table in tables)])


def _text(figure: str, value: float, error: float) -> str:
    form = {"money": "{:,.0f}", "share": "{:.3f}", "points": "{:.2f}"}[FIGURES[figure][1]]
    if np.isnan(value):
        return "none"
    return form.format(value) + ("" if np.isnan(error) else f" ({form.format(error)})")


def _resampled(screens: pd.DataFrame) -> dict[str, Floats]:
    """Each figure as measured, followed by its bootstrap replicates."""
    rng = np.random.default_rng(0)
    screens = screens.reindex(columns=screens.columns.union([*FIGURES, "gain_pit"]))
    bought = screens.k > 0
    values = screens.assign(
        always_lock_in=0.0,
        bought=bought,
        paid=(screens.realised > 0).where(bought),
        gain_inside=inside_90(screens.gain_pit).where(screens.gain_pit.notna()),
        failed=screens.verdict == "checks_failed",
    )[list(FIGURES)].astype(float)
    totals, counts = [], []
    for _, part in values.groupby(screens.family, sort=False):
        resamples = rng.multinomial(len(part), np.full(len(part), 1 / len(part)), RESAMPLES)
        weights = np.vstack([np.ones(len(part)), resamples])
        totals.append(weights @ part.fillna(0).to_numpy())
        counts.append(weights @ part.notna().to_numpy())
    with np.errstate(invalid="ignore"):
        found = dict(zip(FIGURES, (np.sum(totals, 0) / np.sum(counts, 0)).T, strict=True))
        each = dict(zip(FIGURES, (np.array(totals) / counts).T, strict=True))
    return found | {
        "overpromise": found["promised"] - found["realised"],
        "promise_error": np.abs(each["promised"] - each["realised"]).mean(1),
        "worst_family": each["realised"].min(1),
        "median_family": np.median(each["realised"], axis=1),
        "odds_gap": found["stated_odds"] - found["paid"],
        "odds_gap_as_run": found["odds_as_run"] - found["paid"],
    }
