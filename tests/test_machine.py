"""Full disks, signals, a Stan that stops, and what a killed run leaves behind."""

import gc
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager

import numpy as np
import pytest
from helpers import COMMAND, stan_data, write_study

from screenvoi.engine import cmdstan, compiler, laplace, nuts, sampling
from screenvoi.engine.diagnostics import Diagnostics
from screenvoi.engine.loading import load_program
from screenvoi.engine.settings import SamplerSettings
from screenvoi.engine.stan_files import workspace
from screenvoi.errors import SamplerError, ScreenvoiError
from screenvoi.files import TEMPLATES
from screenvoi.output.pdf import render
from screenvoi.saved.folder import outputs

PROGRAM, BRIEF = load_program("plateau"), SamplerSettings(chains=2, warmup=20, draws=20)


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
def data(tmp_path):
    return stan_data(write_study(tmp_path / "study"))


@pytest.fixture
def stan_as(tmp_path, monkeypatch):
    """Run a shell script in place of Stan. It has Stan as `stan`, and its output file as $out."""

    def replace(script):
        wrapper = tmp_path / "stan.sh"
        wrapper.write_text(
            f'#!/bin/sh\nstan() {{ "{compiler.executable(PROGRAM)}" "$@"; }}\n'
            'for word; do case $word in file=*.csv) out="${word#file=}";; esac; done\n' + script
        )
        wrapper.chmod(0o755)
        for module in (cmdstan, laplace, nuts):
            monkeypatch.setattr(module, "executable", lambda program: wrapper)

    return replace


def assert_blames_the_machine(words, work, *arguments):
    with pytest.raises(ScreenvoiError, match=words) as raised:
        work(*arguments)
    assert not isinstance(raised.value, SamplerError)  # replay would count that against the model


@pytest.mark.parametrize(("limit", "cause"), [(500, "File too large"), (30_000, "SIGXFSZ")])
def test_a_limit_on_file_size_is_named(tmp_path, temporary, limit, cause):
    compiler.executable(PROGRAM)
    run = subprocess.run(
        [COMMAND, "decide", write_study(tmp_path / "study"), "--out", tmp_path / "out"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert run.returncode == 1
    assert all(words in run.stderr for words in (cause, str(temporary), "ulimit -f", "TMPDIR"))
    assert "Traceback" not in run.stderr
    assert not list(temporary.iterdir())


@pytest.mark.skipif(not os.path.lexists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_named(temporary, data, stan_as):
    stan_as('ln -s /dev/full "$out"; stan "$@"')
    words = f"{temporary}: a write by Stan failed"
    assert_blames_the_machine(words, nuts.sample, PROGRAM, data, BRIEF)
    assert_blames_the_machine(words, laplace.laplace_fit, PROGRAM, data, BRIEF, 2)


@pytest.mark.parametrize("kept", ["rows[:-3]", "rows[: rows.rindex(chr(10), 0, -1) + 1]", "''"])
def test_output_that_was_cut_short_is_never_used(data, stan_as, kept):
    chains = nuts.sample(PROGRAM, data, BRIEF)
    cut = (
        "import sys; rows = ''.join(x for x in open(sys.argv[1]) if x[0] != '#'); "
        f"open(sys.argv[1], 'w').write({kept})"
    )
    stan_as(f'stan "$@"; [ $1 = optimize ] || "{sys.executable}" -S -c "{cut}" "$out"')
    assert_blames_the_machine("cut short", nuts.sample, PROGRAM, data, BRIEF)
    assert_blames_the_machine("cut short", cmdstan.generate, PROGRAM, data, chains, 1)
    assert_blames_the_machine("cut short", cmdstan.log_density, PROGRAM, data, chains)
    assert_blames_the_machine("cut short", laplace.laplace_fit, PROGRAM, data, BRIEF, 2)


@pytest.mark.parametrize(("name", "words"), [("KILL", "SIGKILL.*memory"), ("TERM", "SIGTERM")])
def test_a_signal_is_named(data, stan_as, name, words):
    stan_as(f"echo Gradient evaluation took 1 second; kill -{name} $$")
    assert_blames_the_machine(words, nuts.sample, PROGRAM, data, BRIEF)
    assert_blames_the_machine(words, laplace.laplace_fit, PROGRAM, data, BRIEF, 2)


def test_a_crash_is_named_as_the_fault_of_the_program(data, stan_as):
    stan_as("ulimit -c 0; kill -SEGV $$")
    with pytest.raises(SamplerError, match="SIGSEGV"):
        nuts.sample(PROGRAM, data, BRIEF)


def test_a_bad_laplace_draw_is_replaced(data, stan_as, monkeypatch):
    monkeypatch.setattr(laplace, "corrected", lambda draws, _: (draws, Diagnostics(0, 40, 1, 40)))
    # As CmdStan does at a bad eighth draw: seven rows, the exception, and status 78.
    stan_as("""
        stan "$@"
        [ $1 = laplace ] && [ $(grep -vc '^#' "$out") -gt 8 ] || exit 0
        grep -v '^#' "$out" | head -8 > "$out.part"; mv "$out.part" "$out"
        echo "Exception: not positive definite"; exit 78
    """)
    values = laplace.laplace_fit(PROGRAM, data, BRIEF, 2)[0].values
    assert values.shape[:2] == (2, 20)
    assert len(np.unique(values[..., 0])) == 40


def test_a_hopeless_laplace_fit_gives_way_to_sampling_or_says_why(data, stan_as, monkeypatch):
    stan_as('[ $1 = laplace ] && echo "Exception: not positive definite" && exit 78; stan "$@"')
    monkeypatch.setattr(sampling, "ALWAYS_SAMPLED", 5)
    once = BRIEF.model_copy(update={"retries": 0})
    assert not sampling.sample_checked(PROGRAM, data, once)[2].laplace
    monkeypatch.setattr(sampling, "SAMPLED_IF_NEED_BE", 5)
    with pytest.raises(SamplerError, match=r"(?s)exact = true.*not positive definite"):
        sampling.sample_checked(PROGRAM, data, once)


HOLDER = """
import sys
from pathlib import Path
from screenvoi.engine import compiler
from screenvoi.engine.stan_files import workspace
from screenvoi.engine.loading import load_program
from screenvoi.saved.folder import outputs

def wait(*_):
    print("ready", flush=True)
    sys.stdin.read()

compiler.build_folder, compiler._link = lambda _: Path(sys.argv[2]), wait
compiler._main_object = lambda _: None
with workspace({}), outputs(Path(sys.argv[1])) as files:
    files.stage("memo.pdf").touch()
    compiler.executable(load_program("plateau"))
"""


@contextmanager
def run_under_way(out, cache):
    command, pipe = [sys.executable, "-c", HOLDER, out, cache], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield
        finally:
            process.send_signal(signal.SIGKILL)


def test_a_later_run_removes_only_what_a_dead_one_left(tmp_path, temporary, monkeypatch):
    out, cache = tmp_path / "out", tmp_path / "cache"
    monkeypatch.setattr(compiler, "build_folder", lambda toolchain: cache)

    def folders():
        return {x for place in (temporary, out, cache) for x in place.iterdir() if x.is_dir()}

    def later_run():
        with workspace({}), outputs(out):
            compiler.executable(PROGRAM)

    with run_under_way(out, cache):
        (cache / PROGRAM.source_hash[:20]).touch()
        held = folders()
        later_run()
        assert len(held) == 3
        assert folders() == held
    for folder in held:
        shutil.copytree(folder, f"{folder}-copy")
        folder.with_name(f"{folder.name}-link").symlink_to(f"{folder}-copy")
        folder.with_name(f"{folder.name}-notes").mkdir()
    users_own = folders() - held
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr("platform.node", lambda: "another computer")
        later_run()
    assert folders() == held | users_own
    later_run()
    assert folders() == users_own


def test_a_run_spares_its_own_folders(temporary):
    with workspace({}) as first, workspace({}):
        assert (first / "data.json").exists()
    assert not list(temporary.iterdir())


def test_a_pdf_leaves_no_fonts_behind(tmp_path, temporary):
    font = next(path for path in TEMPLATES.rglob("*") if path.suffix in (".ttf", ".otf", ".woff2"))
    template = tmp_path / "own.html"
    template.write_text(
        f"<style>@font-face {{ font-family: own; src: url({font.as_uri()}) }}</style>"
        '<p style="font-family: own">Yield</p>'
    )
    gc.disable()  # the command exits without collecting
    try:
        assert render("own", {}, template).startswith(b"%PDF")
        assert not list(temporary.iterdir())
    finally:
        gc.enable()
