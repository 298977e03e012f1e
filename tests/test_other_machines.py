"""Desktops, Windows, conda's compiler, and paths that make cannot take."""

import os
import shutil
import subprocess
import sys

import pytest

from screenvoi import files
from screenvoi.engine.toolchain import Toolchain
from screenvoi.errors import MachineError

DRAW_OFF_THE_MAIN_THREAD = """
from concurrent.futures import ThreadPoolExecutor
import matplotlib, pandas, plotnine
from screenvoi.output.style import as_image, look

plot = plotnine.ggplot(pandas.DataFrame({"x": [1, 2]}), plotnine.aes("x", "x"))
image = ThreadPoolExecutor().submit(as_image, plot + plotnine.geom_point() + look(2)).result()
print(image[:18], matplotlib.get_backend(auto_select=False))
"""


def python(code, *wrapper):
    environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    command = [*wrapper, sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, env=environment)


def test_a_figure_picks_no_backend_even_with_a_display():
    ran = python(
        DRAW_OFF_THE_MAIN_THREAD, *(["xvfb-run", "-a"] if shutil.which("xvfb-run") else [])
    )
    assert ran.stdout.split() == ["data:image/svg+xml", "None"], ran.stderr
    assert "Warning" not in ran.stderr


def test_windows_is_pointed_to_wsl():
    ran = python(
        "import sys, screenvoi.cli.main as cli, screenvoi.progress\n"
        "sys.platform = 'win32'; sys.exit(cli.run(['setup']))"
    )
    assert (ran.returncode, "wsl --install" in ran.stderr) == (1, True)
    assert "Traceback" not in ran.stderr


def test_the_compiler_gets_what_activation_sets(tmp_path):
    (tmp_path / "conda-meta").mkdir()
    (scripts := tmp_path / "etc" / "conda" / "activate.d").mkdir(parents=True)
    (scripts / "clang.sh").write_text("echo hello; export CXX=clang++ SDKROOT='/a b' CXXFLAGS=-O0")
    found = Toolchain(tmp_path / "bin" / "cmdstan", "2.39").make_variables()
    assert (found["CXX"], found["SDKROOT"], "CXXFLAGS" in found) == ("clang++", "/a b", False)
    assert found["PATH"].startswith(str(tmp_path / "bin"))


@pytest.mark.parametrize("name", ["my cache", "a,b", "Jo's"])
def test_an_awkward_cache_is_reached_by_a_plain_link(tmp_path, monkeypatch, name):
    monkeypatch.setattr(files, "LINKS", tmp_path)
    monkeypatch.setenv("SCREENVOI_CACHE", str(tmp_path / name))
    link = files.cache_folder()
    assert (files.suits_make(link), link.resolve()) == (True, tmp_path / name)
    shutil.rmtree(link.parent)  # as a restart does
    assert (files.cache_folder(), link.is_dir()) == (link, True)


def test_a_folder_of_links_that_is_not_ours_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LINKS", tmp_path)
    monkeypatch.setenv("SCREENVOI_CACHE", str(tmp_path / "my cache"))
    (tmp_path / f"links-of-screenvoi-{os.getuid()}").symlink_to(tmp_path)
    with pytest.raises(MachineError, match="SCREENVOI_CACHE"):
        files.cache_folder()
