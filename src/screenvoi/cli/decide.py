"""`screenvoi decide` and `screenvoi report`."""

from argparse import Namespace
from pathlib import Path

from screenvoi.cli.main import CHECKS_FAILED
from screenvoi.models.model import Model, chosen_model, compared_models
from screenvoi.study.loading import load_study
from screenvoi.study.study import Study


def decide(arguments: Namespace) -> int:
    return _run(arguments, with_memo=False)


def report(arguments: Namespace) -> int:
    return _run(arguments, with_memo=True)


def opened(arguments: Namespace) -> tuple[Study, Model, Path]:
    """The study, its model and its output folder. Bad input is refused here, before any work."""
    study = load_study(arguments.study).with_seed(arguments.seed)
    model = chosen_model(study, arguments.model)
    compared_models(study)
    print(study, end="\n\n", flush=True)
    if arguments.out_under:
        file = next(iter(study.inputs))
        name = file.parent.name if file.name == "study.toml" else file.stem.removesuffix(".study")
        return study, model, arguments.out_under / name
    return study, model, arguments.out or study.folder / "out"


def _run(arguments: Namespace, with_memo: bool) -> int:
    study, model, out = opened(arguments)
    from screenvoi import pipeline

    if with_memo:
        from screenvoi.memo.pdf import require_pango

        require_pango()
    advice = pipeline.advise(study, model, out)
    written = (pipeline.report if with_memo else pipeline.save)(advice, out)
    names = ", ".join(path.name for path in written.values() if path.parent == out)
    print(f"{advice}\n\nWrote {names} in {out}")
    if advice.recommended_k:
        print(
            f"When the round is done, fill in {written[pipeline.SHEET]}, add it to `file` in the "
            "study and run this again."
        )
    return CHECKS_FAILED if advice.verdict == "checks_failed" else 0
