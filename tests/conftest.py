import io
import os
import shutil
import tempfile
from itertools import islice

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings
from memory import FOLDER, remembered

from screenvoi import analysis
from screenvoi.cli.main import run
from screenvoi.decision import two_rounds
from screenvoi.engine import cmdstan, nuts, sampling
from screenvoi.evaluation import sensitivity
from screenvoi.models import forecast, prior

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# What `make quick` runs: the modules that fit little or nothing.
QUICK = "bad_input cells design init layers metric other_machines pricing reading response roles"
WITH_NOISY_REFITS = "layers noise outputs page_one whole_campaigns"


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


@pytest.fixture(autouse=True)
def brief_plans(request, monkeypatch):
    """Every memo prices a plan of two rounds, but few tests look at its figures."""
    if request.module.__name__ not in ("test_campaigns", "test_page_one"):
        monkeypatch.setattr(two_rounds, "DRAWS", 48)


@pytest.fixture(autouse=True)
def few_windows(request, monkeypatch):
    """So does every memo with a numeric factor draw an operating window."""
    if request.module.__name__ not in ("test_late_phase", "test_objectives", "test_memo"):
        monkeypatch.setattr(analysis, "operating_window", lambda *_: None)


@pytest.fixture(autouse=True)
def few_noisy_refits(request, monkeypatch):
    """And every memo of exact yields fits them again with an assay error."""
    if request.module.__name__.removeprefix("test_") not in WITH_NOISY_REFITS.split():
        rest = [kind for kind in analysis.MEMO_SCENARIOS if kind is not analysis._assay_error]
        monkeypatch.setattr(analysis, "MEMO_SCENARIOS", rest)


@pytest.fixture
def brief_sensitivity(monkeypatch):
    """For a test that a command runs: two of the priors and two of the reactions."""
    for name in ("_priors", "_reactions"):
        every = getattr(sensitivity, name)
        monkeypatch.setattr(sensitivity, name, lambda x, every=every: islice(every(x), 2))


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
