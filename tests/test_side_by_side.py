"""Work in other threads and processes gives the same answers, and is not left running."""

import subprocess
import sys
import time

import psutil
import pytest

from screenvoi.engine.processes import alongside, run_all

WITH_A_SECOND_PROCESS = """
import multiprocessing, os, signal, sys
from screenvoi.engine import arviz_process
arviz_process.start()
import numpy as np

draws = np.random.default_rng(1).normal(size=(4, 200, 3)).cumsum(1)
def rhat():
    return arviz_process.statistic("rhat", draws, chain_axis=0, draw_axis=1)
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
theirs = rhat()
print("arviz_stats" in sys.modules)
(second,) = multiprocessing.active_children()
second.kill()
second.join()
print(np.array_equal(rhat(), theirs), "arviz_stats" in sys.modules)
""")
    assert said == (["refused", "False", "True", "True"], "")


def test_the_second_process_ends_when_the_command_is_killed():
    said = python("print(len(rhat()), flush=True); os.kill(os.getpid(), signal.SIGKILL)")
    assert said == (["3"], "")


def test_an_interrupt_stops_what_runs_alongside():
    def sleepers():
        return [each for each in psutil.Process().children() if each.name() == "sleep"]

    def interrupted():
        with alongside(lambda: run_all([["sleep", "600"]] * 5, str)):
            while not sleepers():
                time.sleep(0.01)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert not sleepers()
