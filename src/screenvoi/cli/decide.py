"""`screenvoi decide` and `screenvoi report`."""

import json
import os
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from screenvoi.cli.main import CHECKS_FAILED
from screenvoi.models.model import Model, chosen_model, compared_models
from screenvoi.results.folder import FIRST_SHEET, SHEET, own_folder
from screenvoi.results.storage import fit_or_reuse
from screenvoi.study.loading import load_study
from screenvoi.study.study import Study
from screenvoi.study.validation import changed


def decide(arguments: Namespace) -> int:
    return _run(arguments, with_memo=False)


def report(arguments: Namespace) -> int:
    return _run(arguments, with_memo=True)


def opened(arguments: Namespace) -> tuple[Study, Model, Path]:
    """The study, its model and its output folder. Bad input is refused here, before any work."""
    study = load_study(arguments.study).with_seed(arguments.seed)
    if arguments.rule:
        study = replace(study, rules=changed(study.rules, rule=arguments.rule))
    model = chosen_model(study, arguments.model)
    compared_models(study)
    print(study, end="\n\n", flush=True)
    file = study.file
    if arguments.out_under:
        name = file.parent.name if file.name == "study.toml" else file.stem.removesuffix(".study")
        return study, model, own_folder(arguments.out_under / name, file)
    return study, model, arguments.out or own_folder(study.folder / "out", file)


def _run(arguments: Namespace, with_memo: bool) -> int:
    study, model, out = opened(arguments)
    if with_memo:
        from screenvoi.memo.pdf import require_pango

        require_pango()
    fitted = fit_or_reuse(study, model, out)
    from screenvoi import pipeline  # only now, so that sampling starts sooner
    from screenvoi.results.look_back import LAST_ROUND, look_back_text
    from screenvoi.results.summary import two_rounds_text
    from screenvoi.results.unlisted import unlisted_sheets, unlisted_text

    advice = pipeline.advise(fitted, out)
    written = (pipeline.report if with_memo else pipeline.save)(advice, out)
    names = ", ".join(path.name for path in written.values() if path.parent == out)
    if LAST_ROUND in written:
        print(look_back_text(json.loads(written[LAST_ROUND].read_bytes()), advice), end="\n\n")
    print(advice, end="\n\n")
    if FIRST_SHEET in written:
        print(f"{two_rounds_text(advice)} Its sheet is {written[FIRST_SHEET].name}.\n")
    print(f"Wrote {names} in {out}")
    if advice.recommended_k:
        sheet = written[SHEET]
        entry = Path(os.path.relpath(sheet, study.folder)).as_posix()
        print(
            f'When the round is done, fill in {sheet.name}, add "{entry}" to `file` in '
            "the study and run this again."
        )
    if unlisted := unlisted_sheets(study, out):
        print(f"\n{unlisted_text(unlisted)}")
    return CHECKS_FAILED if advice.verdict == "checks_failed" else 0
