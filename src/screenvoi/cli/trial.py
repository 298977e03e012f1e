"""`screenvoi trial assign` and `screenvoi trial test`."""

import shlex
from argparse import Namespace
from typing import Any

from screenvoi.planning.trial.analysis import analyse_trial
from screenvoi.planning.trial.assignment import assign_trial


def assign(arguments: Namespace) -> int:
    assignment = assign_trial(arguments.file, arguments.treatments, **_shared(arguments))
    out = arguments.out or arguments.file.parent
    path = out if out.suffix.lower() == ".csv" else out / "trial.csv"
    assignment.save(path)
    response = [] if arguments.response == "yield" else ["--response", arguments.response]
    command = shlex.join(["screenvoi", "trial", "test", str(path), *response])
    print(f"{assignment}\nWrote {path}. Fill in {arguments.response}, then run `{command}`.")
    return 0


def test(arguments: Namespace) -> int:
    print(analyse_trial(arguments.file, resamples=arguments.resamples, **_shared(arguments)))
    return 0


def _shared(arguments: Namespace) -> dict[str, Any]:
    names = ("covariates", "rho", "response", "seed", "sheet")
    return {name: getattr(arguments, name) for name in names}
