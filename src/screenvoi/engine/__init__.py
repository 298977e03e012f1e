"""Compile and run Stan. It knows no study: programs and dictionaries go in, and arrays come out.

`program` reads a .stan file. `installing` fetches CmdStan, `toolchain` finds it, and `compiler`
builds with it. `cmdstan` and `processes` run the binaries, and `stan_files` reads their output into
`chains`. `sampling` retries until `diagnostics` pass. A large screen goes to `laplace`, which
`importance` corrects.
"""

import sys

from screenvoi.errors import ToolchainError

if sys.platform == "win32":
    raise ToolchainError(
        "screenvoi does not run on Windows itself. Install WSL with `wsl --install`, open its "
        "Ubuntu terminal, and follow the README there."
    )
