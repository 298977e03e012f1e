"""`screenvoi audit`."""

from argparse import Namespace

from screenvoi.cli.arguments import file_options
from screenvoi.evaluation.audit import audit as score_saved


def audit(arguments: Namespace) -> int:
    print(score_saved(arguments.out, arguments.file, **file_options(arguments)))
    return 0
