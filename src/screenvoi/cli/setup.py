"""`screenvoi setup`."""

from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor

from screenvoi.models.compiler import executable
from screenvoi.models.processes import available_cores
from screenvoi.models.program import PRECEDENT, SHIPPED, load_program
from screenvoi.models.toolchain import ensure_toolchain


def setup(arguments: Namespace) -> int:
    toolchain = ensure_toolchain()
    shipped = [*map(load_program, SHIPPED), load_program(PRECEDENT)]
    programs = {program.source_hash: program for program in shipped}
    with ThreadPoolExecutor(available_cores()) as pool:
        list(pool.map(executable, programs.values()))
    if not arguments.quiet:
        from screenvoi.memo.pdf import require_pango

        print(f"CmdStan {toolchain.version} is at {toolchain.cmdstan}.")
        print(f"Compiled: {', '.join(SHIPPED)} and precedent.")
        require_pango()
    return 0
