"""The `screenvoi` command. Each subcommand loads its own module, so `--help` is instant."""

import gc
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from io import TextIOWrapper

from screenvoi.cli.arguments import parser
from screenvoi.errors import ScreenvoiError

INTERRUPTED = 130


def run(argv: list[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    try:
        import_module("screenvoi.progress").show_progress()
        module, function = arguments.handler.split(":")
        return getattr(import_module(f"screenvoi.cli.{module}"), function)(arguments)
    except ScreenvoiError as error:
        print(f"screenvoi: {error}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        print("screenvoi: interrupted. Earlier outputs are as they were.", file=sys.stderr)
        return INTERRUPTED


def main() -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    if isinstance(sys.stdout, TextIOWrapper):  # a terminal that cannot show °C is no reason to stop
        sys.stdout.reconfigure(errors="replace")
    # The cores are Stan's; idle BLAS threads would spin on them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)  # imports make millions of objects and no garbage
    if sys.argv[1:2] in (["decide"], ["report"]):
        with suppress(ScreenvoiError):  # `run` will say that this is Windows
            import_module("screenvoi.engine.arviz_process").start()
    status = run()
    gc.freeze()
    sys.exit(status)
