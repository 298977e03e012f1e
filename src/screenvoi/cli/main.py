"""The `screenvoi` command. Each subcommand loads its own module, so `--help` is instant."""

import gc
import os
import sys
from contextlib import suppress
from importlib import import_module
from io import TextIOWrapper

from screenvoi import interrupts
from screenvoi.cli.arguments import parser
from screenvoi.errors import ScreenvoiError

INTERRUPTED = 130


def run(argv: list[str] | None = None) -> int:
    try:
        return _command(argv)
    except ScreenvoiError as error:
        print(f"screenvoi: {error}", file=sys.stderr)
        return error.exit_status
    except KeyboardInterrupt:
        print("screenvoi: interrupted. No output is half written.", file=sys.stderr)
        return INTERRUPTED


def _command(argv: list[str] | None) -> int:
    try:
        arguments = parser().parse_args(argv)
        import_module("screenvoi.progress").show_progress()
        module, function = arguments.handler.split(":")
        return getattr(import_module(f"screenvoi.cli.{module}"), function)(arguments)
    finally:
        interrupts.stop_if_received()  # in place of any error that the interrupt caused


def main() -> None:
    interrupts.end_at_once()
    if isinstance(sys.stdout, TextIOWrapper):  # a terminal that cannot show °C is no reason to stop
        sys.stdout.reconfigure(errors="replace")
    # The cores are Stan's; idle BLAS threads would spin on them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)  # imports make millions of objects and no garbage
    if sys.argv[1:2] in (["decide"], ["report"]):
        with suppress(ScreenvoiError):  # `run` will say that this is Windows
            import_module("screenvoi.engine.arviz_process").start()
    interrupts.listen()
    status = run()
    interrupts.end_at_once()
    gc.freeze()
    sys.exit(status)
