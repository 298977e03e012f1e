"""Clean screens of four shapes, with other columns added under headers that no list could hold."""

import itertools
import string

import numpy as np
import pandas as pd

from screenvoi.errors import InputError
from screenvoi.reading.doubts import Answers
from screenvoi.studies.draft import draft
from screenvoi.studies.settings import ResultsFile

SHAPES = ("full plate", "sparse", "one at a time", "flow")
REAGENTS = {
    "Ligand": ["XPhos", "SPhos", "dppf", "PCy3", "RuPhos", "BINAP", "L7", "cataCXium A"],
    "base": ["K2CO3", "DBU", "CsF", "K3PO4", "Et3N", "NaOtBu"],
    "Solvent": ["THF", "DMF", "toluene", "MeCN", "anisole", "sulfolane"],
    "Pd source": ["Pd(OAc)2", "Pd2dba3", "PdCl2", "[Pd(allyl)Cl]2"],
}
SETTINGS = {
    "Temp (°C)": [25, 40, 60, 80, 100, 120],
    "time_h": [1, 2, 4, 8, 16, 24],
    "Equiv": [1, 1.2, 1.5, 2, 2.5, 3],
    "conc": [0.05, 0.1, 0.2, 0.25, 0.5, 1],
}
WORDS = [
    ["clear", "cloudy", "black ppt", "gel"],
    ["yes", "no"],
    ["red", "green", "amber"],
    ["AB", "JK", "MN"],
    ["sluggish", "fine", "foamed over", "stuck"],
    ["low", "medium", "high"],
]


def unfamiliar(rng):
    letters = (rng.choice(list(kind)) for _ in range(3) for kind in ("bdfgkmnprsvz", "aeiou"))
    return "".join(letters).title() + rng.choice(["", "", " (%)", "_2", " value"])


def clean_screen(shape, rng):
    pool = REAGENTS | SETTINGS
    names = list(rng.choice(list(pool), rng.integers(3, 5), replace=False))
    if shape == "flow":
        size = rng.integers(12, 60)
        frame = pd.DataFrame({"Ligand": rng.choice(REAGENTS["Ligand"][:4], size)})
        for name in rng.choice(list(SETTINGS), rng.integers(2, 4), replace=False):
            ends = SETTINGS[name][0], SETTINGS[name][-1]
            frame[name] = [float(f"{x:.3g}") for x in rng.uniform(*ends, size)]
        return frame if rng.random() < 0.6 else frame.drop(columns="Ligand")
    fewest, most = (2, 5) if shape == "full plate" else (3, 7)
    levels = {name: pool[name][: rng.integers(fewest, most)] for name in names}
    if shape == "one at a time":
        rows = [best := {name: values[0] for name, values in levels.items()}]
        for name, values in levels.items():
            rows += (series := [best | {name: value} for value in values[1:]])
            best = series[rng.integers(len(series))] if rng.random() < 0.6 else best
        return pd.DataFrame(rows)
    frame = pd.DataFrame(itertools.product(*levels.values()), columns=names)
    if shape == "sparse":
        return frame.sample(min(rng.integers(16, 61), 2 * len(frame) // 3), random_state=rng)
    frame = pd.concat([frame] * rng.choice([1, 1, 1, 2]))
    return frame.sample(frac=1, random_state=rng) if rng.random() < 0.3 else frame


def yields_of(frame, rng):
    total = rng.normal(0, 0.25, len(frame))
    for _, column in frame.items():
        if column.dtype.kind in "if":
            total += rng.normal(0, 0.8) * ((column - column.mean()) / column.std()).to_numpy()
        else:
            codes, levels = column.factorize()
            total += rng.normal(0, 1, len(levels))[codes]
    return (100 / (1 + np.exp(0.5 - total))).round(rng.integers(0, 2))


def added_column(frame, yields, rng):
    """What kind it is, and its cells."""
    size, source = len(frame), frame[rng.choice(frame.columns)]
    codes, levels = source.factorize()
    numeric = frame.select_dtypes("number")
    words = WORDS[rng.integers(len(WORDS))]

    def code():
        return "".join(rng.choice(list(string.ascii_uppercase + string.digits), 8))

    kinds = {
        "result that falls with the yield": lambda: (100 - yields + rng.normal(0, 6, size)).round(
            1
        ),
        "result that rises with the yield": lambda: (yields * rng.lognormal(3, 0.2, size)).round(),
        "unrelated result": lambda: rng.uniform(0, 30, size).round(1),
        "result that is often zero": lambda: rng.normal(1, 4, size).clip(0).round(1),
        "score": lambda: np.digitize(yields + rng.normal(0, 5, size), [15, 40, 70]),
        "ratio": lambda: [f"{x}:{100 - x}" for x in rng.integers(50, 100, size)],
        "word": lambda: rng.choice(words, size),
        "word for the yield": lambda: np.array(words)[(yields * len(words) // 101).astype(int)],
        "occasional note": lambda: np.where(rng.random(size) < 0.25, rng.choice(words, size), ""),
        "sentence": lambda: [f"sampled after {n} min, see page {n + 7}" for n in range(size)],
        "counter": lambda: rng.choice([np.arange(size), rng.permutation(size)]) + 1,
        "label": lambda: [f"NB-12-{number:03}" for number in range(size)],
        "code": lambda: [code() for _ in range(size)],
        "alias": lambda: np.array([code() for _ in levels])[codes],
        "descriptor": lambda: rng.normal(150, 30, len(levels)).round(1)[codes],
    }
    if numeric.shape[1]:
        weights = rng.choice([5, 10, 20], numeric.shape[1])
        kinds["sum"] = lambda: (3000 - numeric.to_numpy() @ weights).round(2)
    kind = rng.choice(list(kinds))
    return kind, kinds[kind]()


def awkward_screen(seed, hide_a_header=False):
    """The table, its factors, and the kind of each added column."""
    rng = np.random.default_rng(seed)
    frame = clean_screen(SHAPES[seed % len(SHAPES)], rng).reset_index(drop=True)
    frame = frame.loc[:, frame.nunique() > 1]
    yields = yields_of(frame, rng)
    added = {unfamiliar(rng): added_column(frame, yields, rng) for _ in range(rng.integers(1, 4))}
    if hide_a_header:
        frame = frame.rename(columns={rng.choice(frame.columns): unfamiliar(rng).split()[0]})
    table = frame.assign(**{"Yield (%)": yields}, **{n: cells for n, (_, cells) in added.items()})
    if rng.random() < 0.5:
        table = table[rng.permutation(table.columns)]
    return table, set(frame.columns), {name: kind for name, (kind, _) in added.items()}


def reading_of(table, factors, folder):
    """`right`, `asked` or `wrong`. A refusal is wrong, since nothing is amiss with the file."""
    table.to_csv(path := folder / "screen.csv", index=False)
    try:
        drafted = draft(ResultsFile(file=str(path)), Answers())
    except InputError:
        return "wrong"
    if drafted.doubts:
        return "asked"
    return (
        "right" if (set(drafted.factors), drafted.response) == (factors, "Yield (%)") else "wrong"
    )
