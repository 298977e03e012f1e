"""`screenvoi replay`."""

from argparse import Namespace
from dataclasses import fields

from screenvoi.cli.objective import limit_options, objective_options
from screenvoi.engine.program import DEFAULT_MODEL
from screenvoi.errors import InputError
from screenvoi.evaluation.jobs import EXAMPLE_ECONOMICS, Plan
from screenvoi.evaluation.replay import replay as run_replay
from screenvoi.models.model import chosen_model, compared_models
from screenvoi.output.files import write_files
from screenvoi.output.replay_memo import replay_memo
from screenvoi.reading.headers import Header
from screenvoi.studies.loading import load_study
from screenvoi.validation import changed


def replay(arguments: Namespace) -> int:
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    amounts = {name: given[name] for name in EXAMPLE_ECONOMICS.model_dump().keys() & given}
    plan = {field.name: given[field.name] for field in fields(Plan) if field.name in given}
    study = load_study(arguments.study) if arguments.study else None
    plan |= {"objective": objective_options(arguments), "requirements": limit_options(arguments)}
    if arguments.either_hand:
        for each in [plan["objective"], *plan["requirements"]]:
            if Header(each.get("response", plan.get("response", ""))).excess == "ee":
                each["either_hand"] = True
    models: list = arguments.model or [None if study else DEFAULT_MODEL]
    if study:
        models = [chosen_model(study, models[0]), *compared_models(study, models[1:])]
    plan["economics"] = changed(study.economics if study else EXAMPLE_ECONOMICS, **amounts)
    if not (plan["economics"].value_known or "value_per_point" in amounts):
        raise InputError("A replay needs the value of a point. Give --value-per-point.")
    plan["economics"] = changed(plan["economics"], value_known=True)
    scorecard = run_replay(arguments.table, models, arguments.out, arguments.scheduler, **plan)
    contents = {
        "replay.csv": scorecard.screens.round(4),
        "summary.csv": scorecard.figures.round(4),
        "replay.pdf": replay_memo(scorecard),
    }
    write_files(arguments.out, [arguments.table.resolve()], contents)
    print(f"{scorecard}\n\nWrote {', '.join(contents)} in {arguments.out}")
    return 0
