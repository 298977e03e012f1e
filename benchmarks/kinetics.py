"""`kinetics` against `plateau`, with the hottest temperature of a real table held out.

Usage: python benchmarks/kinetics.py TABLES
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from studies import write_study

import screenvoi as sv
from screenvoi.evaluation.scores import crps
from screenvoi.studies.response import USUAL_LIMITS

SCREENS, REACTIONS = 20, 12
MODELS = ("kinetics", "plateau")


def scores(table: pd.DataFrame, number: int) -> list[dict]:
    """Of both models on one screen, over the conditions that it did not run."""
    factors, hottest = list(table.columns[:-1]), table.temperature_C.max()
    cooler = table[table.temperature_C < hottest]
    rows = np.random.default_rng(1000 + number).choice(len(cooler), REACTIONS, replace=False)
    levels = {name: sorted(table[name].unique().tolist()) for name in factors}
    with TemporaryDirectory() as folder:
        study = sv.load_study(write_study(Path(folder), cooler.iloc[rows], levels))
    found = []
    for model in MODELS:
        fit = sv.fit(study, model)
        measured = study.space.frame(fit.survey.conditions).reset_index().merge(table, on=factors)
        draws = fit.model.limits.read(fit.survey.yields[:, measured["index"]])
        truth = USUAL_LIMITS.read(measured["yield"].to_numpy())
        low, high = np.quantile(draws, [0.05, 0.95], axis=0)
        each = {"CRPS": crps(draws, truth), "coverage, %": 100 * ((low <= truth) & (truth <= high))}
        hot = (measured.temperature_C == hottest).to_numpy()
        figures = {
            f"{where}: {name}": values[among].mean()
            for where, among in (("held out", hot), ("cooler", ~hot))
            for name, values in each.items()
        }
        figures["checks passed, %"] = 100 * fit.diagnostics.passed
        figures["attempts"] = fit.diagnostics.attempts
        found.append({"model": model, "screen": number} | figures)
    return found


def main(tables: Path) -> None:
    table = pd.read_csv(tables / "elimination.csv")
    table = table.groupby(list(table.columns[:-1]), as_index=False).mean()
    found = pd.DataFrame(row for number in range(SCREENS) for row in scores(table, number))
    columns = {model: found.set_index(["model", "screen"]).loc[model] for model in MODELS}
    columns["difference"] = columns["kinetics"] - columns["plateau"]
    cells = {
        name: screens.apply(lambda x: f"{x.mean():.2f} ({x.sem():.2f})")
        for name, screens in columns.items()
    }
    print(f"{SCREENS} screens of {REACTIONS}: mean (standard error)\n{pd.DataFrame(cells)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
