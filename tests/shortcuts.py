"""Fixtures that spare a test the work that it does not look at.

A test of the sampler, or one whose tolerance is close to the Monte Carlo error, takes no `rough`.
"""

from itertools import islice

import pytest
from plotnine import ggplot

from screenvoi import analysis
from screenvoi.decision import two_rounds
from screenvoi.engine import diagnostics
from screenvoi.engine.program import Program
from screenvoi.evaluation import replay, sensitivity
from screenvoi.models import forecast
from screenvoi.validation import changed

WITH_NOISY_REFITS = "layers noise outputs page_one whole_campaigns"


@pytest.fixture
def rough(monkeypatch):
    """Real fits on two short chains, held to the brief standard and priced on fewer draws."""

    def brief(program, asked, usual=Program.sampler):
        full = usual(program, asked)
        shorter = {"chains": 2, "warmup": min(full.warmup, 200), "draws": min(full.draws, 300)}
        return changed(full, **shorter | asked.model_dump(exclude_unset=True))

    monkeypatch.setattr(Program, "sampler", brief)
    monkeypatch.setattr(diagnostics, "FULL", diagnostics.BRIEF)
    monkeypatch.setattr(forecast, "PRICING_DRAWS", 1800)
    monkeypatch.setattr(forecast, "SURVEY_DRAWS", (100, 300))


@pytest.fixture
def blank_figures(monkeypatch):
    """For a test of a memo's words. Each figure is still specified, and takes its room."""

    def save(plot, file, **_):
        width, height = plot.theme.getp("figure_size")
        size = f'width="{width}in" height="{height}in" viewBox="0 0 {width} {height}"'
        file.write(f'<svg xmlns="http://www.w3.org/2000/svg" {size}/>'.encode())

    monkeypatch.setattr(ggplot, "save", save)


@pytest.fixture(autouse=True)
def replays_in_this_process(request, monkeypatch):
    """Workers take longer to start than a small replay takes."""
    if request.module.__name__ != "test_replay":
        monkeypatch.setattr(replay, "run_jobs", lambda work, jobs, _: (work(job) for job in jobs))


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
