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
from screenvoi.output import files
from screenvoi.validation import changed

# Short chains often miss the real standards by chance, and a retry takes several times as long.
LENIENT = diagnostics.Standard(most_divergent=0.05, highest_rhat=1.2, lowest_ess=20)


@pytest.fixture
def rough(monkeypatch):
    """Real fits on two short chains, held to a lenient standard and priced on fewer draws."""
    _shorten(monkeypatch, draws=200)


@pytest.fixture
def sketchy(monkeypatch):
    """Half of that again, for a test that asserts nothing of an estimate."""
    _shorten(monkeypatch, draws=100)


def _shorten(monkeypatch, draws):
    def brief(program, asked, usual=Program.sampler):
        full = usual(program, asked)
        shorter = {"chains": 2, "warmup": min(full.warmup, 150), "draws": min(full.draws, draws)}
        return changed(full, **shorter | asked.model_dump(exclude_unset=True))

    monkeypatch.setattr(Program, "sampler", brief)
    monkeypatch.setattr(diagnostics, "FULL", LENIENT)
    monkeypatch.setattr(diagnostics, "BRIEF", LENIENT)
    monkeypatch.setattr(forecast, "PRICING_DRAWS", 6 * draws)
    monkeypatch.setattr(forecast, "SURVEY_DRAWS", (100, draws))


@pytest.fixture
def blank_figures(monkeypatch):
    """For a test of a memo's words. Each figure is still specified, and takes its room."""

    def save(plot, file, **_):
        width, height = plot.theme.getp("figure_size")
        size = f'width="{width}in" height="{height}in" viewBox="0 0 {width} {height}"'
        file.write(f'<svg xmlns="http://www.w3.org/2000/svg" {size}/>'.encode())

    monkeypatch.setattr(ggplot, "save", save)


@pytest.fixture
def brief_sensitivity(monkeypatch):
    """For a test that a command runs: two of the priors and two of the reactions."""
    for name in ("_priors", "_reactions"):
        every = getattr(sensitivity, name)
        monkeypatch.setattr(sensitivity, name, lambda x, every=every: islice(every(x), 2))


@pytest.fixture(scope="module", autouse=True)
def only_what_the_module_looks_at(request):
    """Every memo would do all of this. The scope lets it reach a module's shared fixtures too."""

    def is_outside(modules):
        return request.module.__name__.removeprefix("test_") not in modules.split()

    with pytest.MonkeyPatch.context() as patch:
        if is_outside("replay"):  # workers take longer to start than a small replay takes
            patch.setattr(replay, "run_jobs", lambda work, jobs, _: (work(job) for job in jobs))
        if is_outside("campaigns page_one"):
            patch.setattr(two_rounds, "DRAWS", 48)
        if is_outside("late_phase objectives memo"):
            patch.setattr(analysis, "operating_window", lambda *_: None)
        if is_outside("layers noise outputs page_one whole_campaigns"):
            rest = [kind for kind in analysis.MEMO_SCENARIOS if kind is not analysis._assay_error]
            patch.setattr(analysis, "MEMO_SCENARIOS", rest)
        if is_outside("kinetics layers machine objectives outputs own_models"):
            patch.setattr(files, "write_netcdf", lambda _, path: path.write_bytes(b"left out"))
        yield
