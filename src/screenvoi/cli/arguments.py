"""The commands and their options."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from screenvoi import __version__

MODELS = "plateau, kinetics, logit, logit-additive, tobit, gaussian"
MODEL_HELP = f"{MODELS}, or a .stan file (default plateau)"
RULE_HELP = "how a batch is chosen: joint (as a set; the default), improvement or variance"


def parser() -> ArgumentParser:
    top = ArgumentParser(
        prog="screenvoi",
        description="Lock in the best reaction condition so far, or pay for another round?",
        epilog="Exit status: 0 for an answer, 2 for bad input, 3 when the checks failed.",
    )
    top.add_argument("--version", action="version", version=f"screenvoi {__version__}")
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, handler: str, about: str) -> ArgumentParser:
        sub = commands.add_parser(name, help=about, description=about)
        sub.set_defaults(handler=handler)
        return sub

    init = command("init", "init:init", "draft a study file from a results file")
    init.add_argument("file", type=Path, metavar="FILE", help="CSV, TSV, xlsx, xls or ods")
    init.add_argument("--out", type=Path, help="the study file (default: study.toml beside FILE)")
    init.add_argument("--response", help="the column to optimise")
    _objective_options(init)
    init.add_argument("--block", metavar="COLUMN", help="days or plates that may read high or low")
    init.add_argument("--factors", nargs="+", metavar="COLUMN", help="all the factors")
    roles = "factor, names (a factor whose numbers are labels), result, identifier or note"
    init.add_argument("--role", action="append", metavar="COLUMN=ROLE", help=roles)
    blanks = "above (the same as the row above) or none"
    init.add_argument("--blank", action="append", metavar="COLUMN=MEANING", help=blanks)
    only = "use only the rows of one substrate"
    init.add_argument("--only", action="append", metavar="COLUMN=LEVEL", help=only)
    init.add_argument("--wells", type=int, metavar="N", help="if a round is one plate, its size")
    _add_file_options(init)
    _economics_options(init)
    init.add_argument("--report-under", type=Path, metavar="DIR", help="then write the memo there")

    design = command("design", "design:design", "choose a first screen, before any data exists")
    _study_and_seed(design)
    design.add_argument("--runs", type=int, required=True, metavar="N", help="reactions to run")
    design.add_argument("--model", help=MODEL_HELP)
    design.add_argument(
        "--out", type=Path, metavar="FILE", help="default: the study's results file, if it is new"
    )

    _study_options(command("decide", "decide:decide", "fit, price and write the data files"))
    _study_options(command("report", "report:report", "the same, plus the PDF memo"))

    check = command("check", "check:check", "predictive checks, cross-validation, sensitivity")
    _study_options(check)
    check.add_argument("--compare", nargs="*", metavar="MODEL", help="in place of the study's list")
    splits = "random (the default), level:FACTOR, family:FACTOR or round"
    check.add_argument("--split", default="random", help=splits)
    check.add_argument("--folds", type=int, default=5, help="of a random split (default 5)")
    check.add_argument("--level", type=float, default=0.9, help="of conformal intervals (0.9)")
    check.add_argument("--conformal", choices=["cv", "split"], help="default: by the screen's size")
    instead = "instead, run simulation-based calibration on N simulated screens (default 100)"
    check.add_argument("--sbc", type=int, nargs="?", const=100, metavar="N", help=instead)

    copy = command("copy-model", "setup:copy_model", "copy a shipped Stan program next to a study")
    copy.add_argument(
        "model", metavar="MODEL", help=f"starter, a short one to build on; or {MODELS}"
    )
    copy.add_argument("study", type=Path, metavar="STUDY", help="a study.toml or its folder")
    copy.add_argument("--name", help="of the copy (default: my-MODEL.stan)")

    audit = command("audit", "audit:audit", "score a saved forecast against later yields")
    audit.add_argument(
        "out", type=Path, metavar="OUT", help="the output folder of decide or report"
    )
    audit.add_argument("file", type=Path, metavar="FILE", help="yields measured since")
    _add_file_options(audit)

    replay = command("replay", "replay:replay", "rerun the decision on random screens of a table")
    replay.add_argument(
        "table", type=Path, metavar="TABLE", help="a complete table, or a .toml list"
    )
    replay.add_argument("--model", nargs="+", action="extend", help=MODEL_HELP)
    replay.add_argument(
        "--study", type=Path, help="take the economics and [model] settings from it"
    )
    replay.add_argument("--screens", type=int, help="of each table (default 20)")
    replay.add_argument("--size", type=int, help="reactions in each screen (default 24)")
    replay.add_argument("--response", help="the column to optimise (default yield)")
    _objective_options(replay)
    replay.add_argument("--by", help="a column that separates problems (default substrate)")
    replay.add_argument("--start", help="random (the default), plate, design, or a file of screens")
    blind = "list only each screen's own levels, and fill new ones in at random"
    replay.add_argument("--blind", action="store_true", help=blind)
    replay.add_argument("--rounds", type=int, help="the most to run after the screen (default 1)")
    replay.add_argument("--rule", help=RULE_HELP)
    replay.add_argument(
        "--hide-replicates", action="store_true", help="measure single runs; the rest are the truth"
    )
    replay.add_argument(
        "--assay-error", type=float, metavar="POINTS", help="0 takes single runs as exact"
    )
    replay.add_argument("--seed", type=int, help="screen i uses this plus i (default 1000)")
    replay.add_argument("--out", type=Path, default=Path("replay"), metavar="DIR")
    replay.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    _economics_options(replay)

    about = "a head-to-head of finalists on a few costly units"
    _trial_steps(commands.add_parser("trial", help=about, description=about))

    past = command("precedent", "precedent:precedent", "rank conditions from recorded successes")
    _study_and_seed(past)
    past.add_argument("--truth", type=Path, metavar="FILE", help="a fuller table to score against")
    cut = past.add_argument_group("shortlist (default: as many as are estimated to succeed)")
    cut.add_argument("--top", type=int, metavar="K", help="the best K")
    cut.add_argument("--quantile", type=float, metavar="Q", help="those above it: 0.95 keeps 5%%")
    past.add_argument("--out", type=Path, metavar="DIR", help="default: out/ beside the study")

    setup = command("setup", "setup:setup", "find or install CmdStan, compile the shipped programs")
    setup.add_argument("--quiet", action="store_true", help="say nothing if all is in place")
    setup.add_argument(
        "--no-compile", action="store_true", help="leave each program until it is first needed"
    )
    return top


def _trial_steps(trial: ArgumentParser) -> None:
    steps = trial.add_subparsers(required=True, metavar="STEP")

    def step(
        name: str, about: str, file: str, covariates: str, rho: float | None
    ) -> ArgumentParser:
        sub = steps.add_parser(name, help=about, description=about)
        sub.set_defaults(handler=f"trial:{name}")
        sub.add_argument("file", type=Path, metavar=file, help="CSV, TSV or xlsx, a unit to a row")
        sub.add_argument("--covariates", nargs="+", metavar="COLUMN", help=f"default: {covariates}")
        weight = f"the weight of mean squares (default: {rho or covariates})"
        sub.add_argument("--rho", type=float, default=rho, help=weight)
        sub.add_argument("--response", default="yield", help="the yield column (default yield)")
        sub.add_argument("--seed", type=int, default=1, help="default 1")
        sub.add_argument("--sheet", help="of a workbook")
        return sub

    assign = step("assign", "split units into matched groups", "UNITS", "all measurements", 0.5)
    assign.add_argument("--treatments", nargs="+", required=True, metavar="NAME", help="2 to 6")
    assign.add_argument("--out", type=Path, help="a .csv or a folder (default: trial.csv by UNITS)")
    test = step("test", "differences and their p-values", "SHEET", "the sheet's own", None)
    test.add_argument("--resamples", type=int, default=1000, help="default 1000")


def _study_and_seed(sub: ArgumentParser) -> None:
    sub.add_argument("study", type=Path, metavar="STUDY", help="a study.toml or its folder")
    sub.add_argument("--seed", type=int, help="default: the study's, or 1")


def _study_options(sub: ArgumentParser) -> None:
    _study_and_seed(sub)
    sub.add_argument("--model", help=MODEL_HELP)
    sub.add_argument("--rule", help=RULE_HELP)
    where = sub.add_mutually_exclusive_group()
    where.add_argument("--out", type=Path, metavar="DIR", help="default: out/ beside the study")
    where.add_argument("--out-under", type=Path, metavar="DIR", help="DIR/<the study's name>")


def _add_file_options(sub: ArgumentParser) -> None:
    sub.add_argument("--sheet", help="of a workbook")
    sub.add_argument("--unit", choices=["percent", "fraction"], help="of plain numbers")
    sub.add_argument("--layout", type=Path, metavar="FILE", help="what each well of a plate held")


def file_options(arguments: Namespace) -> dict[str, Any]:
    layout = arguments.layout and str(arguments.layout.resolve())
    return {"sheet": arguments.sheet, "unit": arguments.unit, "layout": layout}


def _objective_options(sub: ArgumentParser) -> None:
    group = sub.add_argument_group("what is optimised")
    group.add_argument("--goal", choices=["maximise", "minimise"], help="default: maximise")
    group.add_argument(
        "--range", metavar="LOW,HIGH", help="what the response can be, such as 0,inf"
    )
    group.add_argument("--across", metavar="COLUMN", help="substrates that a condition must serve")
    group.add_argument("--summary", choices=["mean", "worst"], help="over them (default: mean)")
    for option, side in (("--at-least", "a lower"), ("--at-most", "an upper")):
        about = f"{side} limit on a result"
        group.add_argument(option, action="append", metavar="COLUMN=NUMBER", help=about)
    group.add_argument(
        "--either-hand", action="store_true", help="the sign of an ee does not matter"
    )


def _economics_options(sub: ArgumentParser) -> None:
    group = sub.add_argument_group("economics")
    for name in ("--value-per-point", "--cost-per-reaction", "--cost-per-round"):
        group.add_argument(name, type=float, metavar="AMOUNT")
    group.add_argument("--currency", help="default $")
