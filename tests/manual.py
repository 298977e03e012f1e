"""Do what a page of the manual says, in the current folder."""

import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from helpers import ROOT, edit


def follow(page, cli, study=None):
    """Settings and edits go to `study`, and are skipped without one. Returns what was printed."""
    said = []
    for kind, block in re.findall(r"```(\w+)\n(.*?)```", page.read_text("utf-8"), re.S):
        if kind == "sh":
            for command in filter(None, map(_command, block.splitlines())):
                status, printed = cli(*command[1:])
                assert status == 0, f"{command}: {printed}"
                said.append(printed)
                _run_the_reactions()
        elif kind == "python":
            exec(block, {})
        elif kind == "diff":
            old, new = (
                "".join(line[1:] for line in block.splitlines(True) if line[0] != other)
                for other in "+-"
            )
            edit(study / "robust.stan", old, new)
        elif kind == "toml" and study:
            with (study / "study.toml").open("a") as file:
                file.write(block)
    return said


def save_files(page):
    """Each block that comes after a comment such as <!-- file: plate.csv -->."""
    marked = r"<!-- file: (\S+) -->\n```\w+\n(.*?)```"
    for name, block in re.findall(marked, page.read_text("utf-8"), re.S):
        Path(name).write_text(block, "utf-8")


def _command(line):
    words = shlex.split(line, comments=True)
    if words[0] == "screenvoi":
        return words
    assert words[0] == "make", line
    recipe = subprocess.check_output([*words, "-n", "--no-print-directory"], cwd=ROOT, text=True)
    return shlex.split(recipe.splitlines()[-1]) if words[1] == "report" else None


def _run_the_reactions():
    for path in [*Path().glob("*/screen.csv"), *Path().glob("trial.csv")]:
        if (sheet := pd.read_csv(path))["yield"].isna().all():
            sheet["yield"] = np.random.default_rng(0).uniform(5, 70, len(sheet)).round(1)
            sheet.to_csv(path, index=False)
