"""Rank conditions by their chance of success, from a record that lists mostly successes."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from screenvoi.arguments import checked
from screenvoi.engine.diagnostics import Diagnostics
from screenvoi.errors import InputError
from screenvoi.phrases import chance, counted
from screenvoi.planning.precedent.baselines import ElkanNoto, elkan_noto, self_training
from screenvoi.planning.precedent.model import Estimate, estimate, rough_ranking
from screenvoi.planning.precedent.record import FAILURE, SUCCESS, UNKNOWN, Record, load_record
from screenvoi.planning.precedent.scores import (
    Ranker,
    average_precision,
    held_out_curve,
    truth_curve,
)
from screenvoi.validation import Section, validated

MODEL = "Stan model"
BASELINES: dict[str, Ranker] = {
    "Elkan-Noto": lambda record: elkan_noto(record).p_recorded,  # p_success has ties at 1
    "Self-training": self_training,
}
COLUMNS = ("record", "p_success", "p_given_record", "rank", "elkan_noto", "self_training")
CAVEATS = (
    "The share and the chance of being recorded are weakly identified: few successes, mostly "
    "recorded, look much like many, seldom recorded. Their intervals lean on the priors.",
    "The ranking survives a wrong chance of being recorded, but not biased recording. If some "
    "conditions were likelier to be tried or written up, it ranks that habit too.",
)


class Cut(Section):
    """Where the shortlist ends. With neither setting, at the estimated share of successes."""

    top: Annotated[int, Field(ge=1)] | None = None
    quantile: Annotated[float, Field(ge=0, lt=1)] | None = None

    @model_validator(mode="after")
    def _only_one(self) -> Self:
        if self.top and self.quantile is not None:
            raise ValueError("give `top` or `quantile`, not both")
        return self


@dataclass(frozen=True)
class Precedent:
    record: Record
    estimate: Estimate
    cut: Cut

    @property
    def diagnostics(self) -> Diagnostics:
        return self.estimate.diagnostics

    @cached_property
    def baseline(self) -> ElkanNoto:
        return elkan_noto(self.record)

    @cached_property
    def table(self) -> pd.DataFrame:
        """Every candidate: the unrecorded by rank, then the recorded. Indexed as in the study."""
        record, found = self.record, self.estimate
        table = record.study.space.frame().assign(
            record=np.array(["success", "failure", "unrecorded"])[record.outcome],
            p_success=found.p_success,
            p_given_record=found.p_given_record,
        )
        unrecorded = table.p_given_record[record.outcome == UNKNOWN]
        ranks = unrecorded.rank(method="first", ascending=False)
        table = table.assign(rank=ranks.astype("Int64"), elkan_noto=self.baseline.p_success)
        if record.count(FAILURE):
            table["self_training"] = self_training(record)
        return table[record.study.space.allowed].sort_values("rank", kind="stable")

    @cached_property
    def shortlist(self) -> pd.DataFrame:
        ranked = self.table.head(len(self.record.unrecorded))
        if self.cut.quantile is not None:
            return ranked.head(max(1, math.ceil(round((1 - self.cut.quantile) * len(ranked), 6))))
        return ranked.head(self.cut.top or max(1, round(ranked.p_given_record.sum())))

    @cached_property
    def intervals(self) -> pd.DataFrame:
        """Of `share`, `c` and, if failures are known, `d`."""
        draws = pd.DataFrame(self.estimate.draws)
        return draws.quantile([0.5, 0.05, 0.95]).set_axis(["median", "q05", "q95"]).T

    @cached_property
    def curves(self) -> pd.DataFrame:
        """By method and k. Without the truth, this refits the model with successes held out."""
        if self.record.truth is None:
            rankers = {MODEL: rough_ranking} | self._baselines
            curves = {name: held_out_curve(self.record, rank) for name, rank in rankers.items()}
        else:
            curves = {name: truth_curve(*scored) for name, scored in self._against_truth.items()}
        return pd.concat(curves, names=["method"]).reset_index("method").reset_index(drop=True)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Each method's curves at the shortlist's length and, given truth, average precision."""
        curves = self.curves[self.curves.k <= len(self.shortlist)]
        scores = curves.groupby("method", sort=False).last()
        if self.record.truth is None:
            variance = scores.recall * (1 - scores.recall) / self.record.count(SUCCESS)
            return scores.assign(se=np.sqrt(variance))
        precisions = [average_precision(*scored) for scored in self._against_truth.values()]
        return scores.assign(average_precision=precisions)

    @property
    def _baselines(self) -> dict[str, Ranker]:
        return dict(list(BASELINES.items())[: 2 if self.record.count(FAILURE) else 1])

    @cached_property
    def _against_truth(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        record = self.record
        scores = {name: rank(record) for name, rank in self._baselines.items()}
        scored = (record.outcome == UNKNOWN) & (record.truth != UNKNOWN)
        return {
            name: (score[scored], np.asarray(record.truth == SUCCESS)[scored])
            for name, score in ({MODEL: self.estimate.p_given_record} | scores).items()
        }

    @property
    def headline(self) -> str:
        if not self.diagnostics.passed:
            return "The checks failed: do not rely on this ranking"
        return (
            f"Shortlist {len(self.shortlist):,} of {len(self.record.unrecorded):,} unrecorded "
            f"conditions; expect about {self.shortlist.p_given_record.sum():,.0f} to succeed"
        )

    @property
    def findings(self) -> list[str]:
        record, allowed = self.record, self.record.study.space.allowed
        names = {
            "share": f"Share of successes among the {allowed.sum():,} candidates",
            "c": "Chance that a success is recorded",
            "d": "Chance that a failure is recorded",
        }
        intervals = [
            "{}: {} (90% interval {} to {}).".format(name, *map(chance, self.intervals.loc[key]))
            for key, name in names.items()
            if key in self.intervals.index
        ]
        return [
            f"The record has {counted(record.count(SUCCESS), 'successful condition')} and "
            f"{counted(record.count(FAILURE), 'failure')}.",
            *intervals,
            f"The Elkan-Noto baseline puts the share at "
            f"{chance(self.baseline.p_success[allowed].mean())} and the chance of being recorded "
            f"at {chance(self.baseline.c)}, with no interval.",
        ]

    @property
    def scoring(self) -> str:
        if self.record.truth is None:
            return (
                f"Recall of the {self.record.count(SUCCESS):,} recorded successes, hidden a "
                "quarter at a time: the share that would have made the top k"
            )
        _, success = self._against_truth[MODEL]
        return (
            f"Against the truth at {len(success):,} unrecorded conditions, of which "
            f"{success.sum():,} succeed"
        )

    def __repr__(self) -> str:
        study = self.record.study
        shown = ["rank", *(factor.name for factor in study.factors), "p_given_record"]
        best = self.shortlist.head(10)[shown].round({"p_given_record": 2})
        parts = [
            "\n".join([study.title, *study.sources.account]),
            f"{self.headline}.\n{best.to_string(index=False)}",
            "\n".join(self.findings),
            f"{self.scoring}:\n{self.scores.round(2).to_string(index_names=False)}",
            "\n".join([*CAVEATS, str(self.diagnostics)]),
        ]
        return "\n\n".join(parts)


@checked
def precedent(
    study: str | Path,
    truth: str | Path | None = None,
    top: int | None = None,
    quantile: float | None = None,
    seed: int | None = None,
) -> Precedent:
    """Learn from the record that a study file names. `truth` is a table to score against."""
    cut = validated(Cut, {"top": top, "quantile": quantile}, "the options given")
    record = load_record(study, truth, seed)
    for factor in record.study.factors:
        if factor.name in COLUMNS:
            raise InputError(
                f"In {study}, the factor '{factor.name}' has the name of a column of "
                "precedent.csv. Rename it."
            )
    return Precedent(record, estimate(record), cut)
