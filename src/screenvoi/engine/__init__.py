"""Compile and run Stan. It knows no study: programs and dictionaries go in, and arrays come out.

`program` reads a .stan file, `toolchain` finds CmdStan, and `compiler` builds through cmdstanpy.
`cmdstan` and `processes` run the binaries. `sampling` retries until `diagnostics` pass, and
`importance` corrects a Laplace fit.
"""
