"""`screenvoi audit` and `screenvoi replay`."""

from argparse import Namespace
from dataclasses import fields

from screenvoi.cli.arguments import file_options
from screenvoi.evaluation.audit import audit as score_saved
from screenvoi.evaluation.jobs import EXAMPLE_ECONOMICS, Plan
from screenvoi.evaluation.replay import replay as run_replay
from screenvoi.models.model import chosen_model, compared_models
from screenvoi.models.program import DEFAULT_MODEL
from screenvoi.pipeline import write_files
from screenvoi.study.loading import load_study
from screenvoi.study.validation import changed


def audit(arguments: Namespace) -> int:
    print(score_saved(arguments.out, arguments.file, **file_options(arguments)))
    return 0


def replay(arguments: Namespace) -> int:
    from screenvoi.memo.pdf import require_pango
    from screenvoi.memo.replay_memo import replay_memo

    require_pango()
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    amounts = {name: given[name] for name in EXAMPLE_ECONOMICS.model_dump().keys() & given}
    plan = {field.name: given[field.name] for field in fields(Plan) if field.name in given}
    study = load_study(arguments.study) if arguments.study else None
    models: list = arguments.model or [None if study else DEFAULT_MODEL]
    if study:
        models = [chosen_model(study, models[0]), *compared_models(study, models[1:])]
    plan["economics"] = changed(study.economics if study else EXAMPLE_ECONOMICS, **amounts)
    scorecard = run_replay(arguments.table, models, arguments.out, arguments.scheduler, **plan)
    contents = {
        "replay.csv": scorecard.screens.round(4),
        "summary.csv": scorecard.figures.round(4),
        "replay.pdf": replay_memo(scorecard),
    }
    write_files(arguments.out, [arguments.table.resolve()], contents)
    print(f"{scorecard}\n\nWrote {', '.join(contents)} in {arguments.out}")
    return 0
