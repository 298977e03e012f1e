"""Work in other threads and processes gives the same answers, and is not left running."""

import subprocess
import sys
import time

import psutil
import pytest

from screenvoi.engine import compiler
from screenvoi.engine.helper_threads import helper_threads
from screenvoi.engine.processes import run_all

SLEEP = ["sleep", "600"]

WITH_A_SECOND_PROCESS = """
import multiprocessing, os, signal, sys
from screenvoi.engine import arviz_process
arviz_process.start()
import numpy as np

draws = np.random.default_rng(1).normal(size=(4, 200, 3)).cumsum(1)
def rhat():
    return arviz_process.statistic("rhat", draws, chain_axis=0, draw_axis=1)
def every_statistic():
    ess = arviz_process.statistic("ess", draws, chain_axis=0, draw_axis=1)
    return np.hstack([rhat(), ess, *arviz_process.statistic("psislw", draws[0, :, 0])])
"""


def python(code):
    """It returns only once every process that shares its output has ended."""
    command = [sys.executable, "-c", WITH_A_SECOND_PROCESS + code]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=60)
    return ran.stdout.split(), ran.stderr


def test_the_second_process_answers_as_arviz_does_and_can_be_lost():
    said = python("""
try:
    arviz_process.statistic("rhat", draws, method="no such method")
except ValueError:
    print("refused")
theirs = every_statistic()
print("arviz_stats" in sys.modules)
(second,) = multiprocessing.active_children()
second.kill()
second.join()
print(np.array_equal(every_statistic(), theirs), "arviz_stats" in sys.modules)
""")
    assert said == (["refused", "False", "True", "True"], "")


def test_the_second_process_ends_when_the_command_is_killed():
    said = python("print(len(rhat()), flush=True); os.kill(os.getpid(), signal.SIGKILL)")
    assert said == (["3"], "")


@pytest.mark.parametrize("job", [lambda: run_all([SLEEP] * 5, str), lambda: compiler._run(SLEEP)])
def test_an_interrupt_stops_a_helpers_samplers_and_compilers(job):
    def sleepers():
        return [each for each in psutil.Process().children() if each.name() == "sleep"]

    def interrupted():
        with helper_threads(1) as helper:
            helper.submit(job)
            helper.submit(job)  # its turn comes only after the interrupt
            while not sleepers():
                time.sleep(0.01)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert not sleepers()
