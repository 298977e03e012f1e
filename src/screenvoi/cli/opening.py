"""What `decide`, `report` and `check` all do first."""

from argparse import Namespace
from pathlib import Path

from screenvoi.models.model import Model, chosen_model, compared_models
from screenvoi.saved.folder import own_folder
from screenvoi.studies.loading import load_study
from screenvoi.studies.study import Study
from screenvoi.validation import changed


def opened(arguments: Namespace) -> tuple[Study, Model, Path]:
    """The study, its model and its output folder. Bad input is refused here, before any work."""
    study = load_study(arguments.study).with_sampler(seed=arguments.seed)
    if arguments.rule:
        study = study.with_lab(rules=changed(study.lab.rules, rule=arguments.rule))
    model = chosen_model(study, arguments.model)
    compared_models(study)
    print(study, end="\n\n", flush=True)
    file = study.sources.file
    if arguments.out_under:
        name = file.parent.name if file.name == "study.toml" else file.stem.removesuffix(".study")
        return study, model, own_folder(arguments.out_under / name, file)
    return study, model, arguments.out or own_folder(study.sources.folder / "out", file)
