"""`screenvoi design`."""

import os
from argparse import Namespace
from pathlib import Path

from screenvoi.errors import InputError
from screenvoi.planning.design.choice import design as choose
from screenvoi.saved.folder import new_file, refuse_existing
from screenvoi.saved.tables import write_table
from screenvoi.studies.loading import study_file, study_from


def design(arguments: Namespace) -> int:
    settings, path = study_file(arguments.study)
    study, source = study_from(settings, path, with_results=False), settings.screen.file[0]
    out = arguments.out or study.sources.folder / source.file
    if arguments.out and not out.suffix:
        out /= "screen.csv"
    refuse_existing(out)
    if out.suffix.lower() != ".csv":
        raise InputError(
            f"The sheet is written as CSV, so it cannot be called {out.name}. Name a .csv file "
            "under [screen], or with --out."
        )
    chosen = choose(study, arguments.runs, arguments.model, arguments.seed)
    sheet = chosen.sheet
    if (column := source.round or settings.screen.round) and column not in sheet:
        sheet.insert(0, column, 1)
    with new_file(out):
        write_table(sheet, out)

    steps = [f"fill in its {study.response.name} column"]
    entry = Path(os.path.relpath(out, study.sources.folder)).as_posix()
    if "screen" not in settings.model_fields_set:
        steps.append(f'add [screen] to the study with `file = "{entry}"` and `response = "yield"`')
    elif out.resolve() not in [
        (study.sources.folder / s.file).resolve() for s in settings.screen.file
    ]:
        steps.append(f'name "{entry}" as `file` under [screen]')
    if "economics" not in settings.model_fields_set:
        steps.append("add [economics]")
    print(f"{chosen}\n\nWrote {out}. When the screen is done, {', '.join(steps)}", end=" ")
    print(f"and run `screenvoi report {arguments.study}`.")
    return 0
