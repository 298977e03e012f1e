"""`screenvoi precedent`."""

from argparse import Namespace

from screenvoi.cli.main import CHECKS_FAILED
from screenvoi.memo.pdf import require_pango
from screenvoi.pipeline import save_precedent
from screenvoi.planning.precedent.ranking import precedent as learn
from screenvoi.results.folder import own_folder


def precedent(arguments: Namespace) -> int:
    require_pango()
    cut = {"top": arguments.top, "quantile": arguments.quantile}
    found = learn(arguments.study, arguments.truth, seed=arguments.seed, **cut)
    study = found.record.study
    print(found, flush=True)
    out = arguments.out or own_folder(study.folder / "out", study.file)
    print(f"\nWrote {', '.join(save_precedent(found, out))} in {out}")
    return 0 if found.diagnostics.passed else CHECKS_FAILED
