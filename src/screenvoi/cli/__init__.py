"""The command line. `arguments` declares each command, and `main` loads only the module that runs
it.
"""
