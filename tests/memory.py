"""Stan is deterministic, and many tests fit the same screen, so the workers share each result."""

import hashlib
import os
import pickle
from functools import partial
from pathlib import Path

from stanio import dump_stan_json

from screenvoi.engine import cmdstan
from screenvoi.engine.chains import Chains
from screenvoi.engine.compiler import executable
from screenvoi.engine.settings import SamplerSettings

FOLDER = "SCREENVOI_TEST_RESULTS"  # the environment variable that names it


def remembered(run):
    def call(program, data, *rest):
        if cmdstan.executable is not executable:  # a test has put something in Stan's place
            return run(program, data, *rest)
        asked = [program.code, program.header, dump_stan_json(data), *map(_content, rest)]
        file = Path(os.environ[FOLDER]) / hashlib.sha256(repr(asked).encode()).hexdigest()
        if not file.exists():
            draft = file.with_suffix(f".{os.getpid()}")
            draft.write_bytes(pickle.dumps(run(program, data, *rest)))
            draft.replace(file)
        return pickle.loads(file.read_bytes())

    return call


def _content(argument):
    match argument:
        case Chains():
            return hashlib.sha256(argument.values.tobytes()).hexdigest()
        case SamplerSettings():
            return argument.model_dump(exclude_unset=True)
        case partial():  # when to extend the chains; its first argument is the program
            return argument.args[1:]
    return argument
