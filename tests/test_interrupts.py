"""Ctrl-C and termination stop a command wherever they land, and cost no earlier output."""

import signal
import subprocess
import sys
import time

import psutil
import pytest
from helpers import COMMAND, contents, write_study

from screenvoi import interrupts

LONG_CHAINS = "[sampler]\ndraws = 20000\nwarmup = 20000\nchains = 16"

# The command, with a Ctrl-C that never reaches it as a KeyboardInterrupt.
WITH_A_LOST_INTERRUPT = """
import signal
from screenvoi.cli import main
from screenvoi.engine import sampling
from screenvoi.saved.folder import Outputs

class in_a_finaliser:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def caught_by_a_library():
    try:
        signal.raise_signal(signal.SIGINT)
    except BaseException:
        pass

def turned_into_another_error():
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        raise ImportError("initialization failed") from None

def after_the_interrupt(*given, usual={step}):
    {loss}()
    return usual(*given)

{step} = after_the_interrupt
main.main()
"""


@pytest.fixture
def earlier(cli, tmp_path):
    cli("decide", write_study(tmp_path))
    return contents(tmp_path / "out")


def stopped_cleanly(status, said):
    return status == 130 and "interrupted" in said and "Traceback" not in said


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_sampler_and_the_earlier_outputs(earlier, tmp_path, stop):
    write_study(tmp_path, rest=LONG_CHAINS)
    running = psutil.Popen([COMMAND, "decide", tmp_path], stderr=subprocess.PIPE, text=True)
    while not any(map(is_a_sampler, children := running.children())):
        assert running.poll() is None
        time.sleep(0.05)
    running.send_signal(stop)
    said = running.communicate(timeout=60)[1]
    assert stopped_cleanly(running.returncode, said), said
    assert not any(child.is_running() for child in children)
    assert contents(tmp_path / "out") == earlier


def is_a_sampler(process):
    try:
        return "sample" in process.cmdline()
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("loss", "step", "change"),
    [
        ("in_a_finaliser", "sampling.sample", LONG_CHAINS),
        ("turned_into_another_error", "sampling.sample", LONG_CHAINS),
        ("caught_by_a_library", "Outputs.stage", "[sampler]\nseed = 2"),
    ],
    ids=["finaliser", "another error", "caught"],
)
def test_an_interrupt_that_is_lost_stops_the_command_all_the_same(
    earlier, tmp_path, loss, step, change
):
    code = WITH_A_LOST_INTERRUPT.format(loss=loss, step=step)
    command = [sys.executable, "-c", code, "decide", write_study(tmp_path, rest=change)]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert stopped_cleanly(ran.returncode, ran.stderr), ran.stderr
    assert contents(tmp_path / "out") == earlier


def test_an_interrupt_waits_for_files_to_be_put_in_place():
    done = []

    def put_in_place():
        with interrupts.held_back():
            signal.raise_signal(signal.SIGINT)
            done.append("renamed")

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        put_in_place()
    assert (done, signal.signal(signal.SIGINT, usual)) == (["renamed"], signal.default_int_handler)
