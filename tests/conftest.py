import gc
import io
import os
import shutil
import tempfile

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings
from memory import FOLDER, remembered

from screenvoi.cli.main import run
from screenvoi.engine import cmdstan, nuts, sampling
from screenvoi.models import forecast, prior

pytest_plugins = ["shortcuts"]

gc.set_threshold(200_000, 20, 100)  # a full collection reads every imported library

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# What `make quick` runs: the modules that fit little or nothing.
QUICK = "bad_input cells design init layers metric other_machines pricing reading response roles"


def pytest_collection_modifyitems(items):
    for item in items:
        if item.module.__name__.removeprefix("test_") in QUICK.split():
            item.add_marker("quick")


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        os.environ[FOLDER] = folder = tempfile.mkdtemp(prefix="stan-results-")
        config.add_cleanup(lambda: shutil.rmtree(folder))


sampling.sample = prior.sample = remembered(nuts.sample)
forecast.generate = remembered(cmdstan.generate)


@pytest.fixture
def cli(capsys):
    """Run a command in this process, and return its status and all that it printed."""

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return call


@pytest.fixture
def terminal(monkeypatch):
    """Have someone at a terminal type these lines."""

    class Terminal(io.StringIO):
        def isatty(self):
            return True

    return lambda *lines: monkeypatch.setattr("sys.stdin", Terminal("\n".join(lines) + "\n"))
