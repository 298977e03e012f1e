"""`screenvoi precedent`."""

from argparse import Namespace

from screenvoi.errors import CHECKS_FAILED
from screenvoi.planning.precedent.ranking import precedent as learn
from screenvoi.saved.folder import own_folder
from screenvoi.workflow.checking import save_precedent


def precedent(arguments: Namespace) -> int:
    cut = {"top": arguments.top, "quantile": arguments.quantile}
    found = learn(arguments.study, arguments.truth, seed=arguments.seed, **cut)
    study = found.record.study
    print(found, flush=True)
    out = arguments.out or own_folder(study.sources.folder / "out", study.sources.file)
    print(f"\nWrote {', '.join(save_precedent(found, out))} in {out}")
    return 0 if found.diagnostics.passed else CHECKS_FAILED
