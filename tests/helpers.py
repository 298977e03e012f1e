import json
import shutil
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from pypdf import PdfReader
from stanio import dump_stan_json

import screenvoi as sv
from screenvoi.engine import diagnostics
from screenvoi.models.model import chosen_model
from screenvoi.models.stan_data import NOT_RUN, NewRuns, StanData

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "data" / "arylation"
COMMAND = str(Path(sys.executable).with_name("screenvoi"))
LEVELS = {
    "ligand": ["XPhos", "SPhos", "dppf", "PPh3"],
    "base": ["KOH", "DBU"],
    "heat": [20, 50, 80],
}
ECONOMICS = "value_per_point = 5000\ncost_per_reaction = 500\ncost_per_round = 2000"


PROGRAMS = Path(__file__).with_name("programs")


def grid(levels=LEVELS):
    return pd.MultiIndex.from_product(levels.values(), names=list(levels)).to_frame(index=False)


def small_screen(levels=LEVELS, size=12, yields=None):
    screen = grid(levels).sample(size, random_state=0).reset_index(drop=True)
    screen["yield"] = np.linspace(0, 55, size).round(1) if yields is None else yields
    return screen


def write_study(
    folder, screen=None, levels=LEVELS, *, under_screen="", economics=ECONOMICS, rest=""
):
    """`screen` is a frame, or the text of a CSV file."""
    folder.mkdir(parents=True, exist_ok=True)
    screen = small_screen(levels) if screen is None else screen
    text = screen if isinstance(screen, str) else screen.to_csv(index=False)
    (folder / "screen.csv").write_text(text, "utf-8")
    factors = "\n".join(
        f"{json.dumps(name)} = {values if isinstance(values, str) else json.dumps(values)}"
        for name, values in levels.items()
    )
    file = "" if "file =" in under_screen else 'file = "screen.csv"'
    (folder / "study.toml").write_text(
        f'[screen]\n{file}\nresponse = "yield"\n{under_screen}\n[factors]\n{factors}\n'
        f"[economics]\n{economics}\n{rest}\n"
    )
    return folder


def loaded(*study, **text):
    return sv.load_study(write_study(*study, **text))


def decided(fit, **economics):
    return sv.decide(fit, two_rounds=False, **economics)


def advice_for(*study, **text):
    return decided(sv.fit(loaded(*study, **text)))


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), "utf-8")


def stan_data(folder, model="plateau"):
    """As Stan reads it, for a forecast of every untried condition."""
    study = sv.load_study(folder)
    data = StanData(study, chosen_model(study, model))
    new = NewRuns(study.untried, np.full(len(study.untried), NOT_RUN))
    return json.loads(dump_stan_json(data.for_forecast(new)))


def example_alone(folder):
    """A copy of the example without its compared models, which have a test of their own."""
    shutil.copytree(EXAMPLE, folder, ignore=shutil.ignore_patterns("out"))
    edit(folder / "study.toml", "compare =", "# compare =")
    return folder


@cache
def example_fit(model):
    assert diagnostics.FULL is not diagnostics.BRIEF, "later tests would get this `rough` fit"
    return sv.fit(sv.load_study(EXAMPLE), model)


def pages(pdf):
    return [" ".join(page.extract_text().split()) for page in PdfReader(pdf).pages]


def page_with(heading, text):
    return next(page for page in text if heading in page)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def decision(out):
    return json.loads((out / "decision.json").read_text("utf-8"))
