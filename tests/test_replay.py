"""Audit and replay."""

import json
import signal
import subprocess
import threading
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import LocalCluster
from helpers import COMMAND, EXAMPLE, decision, grid, pages, write_study
from scipy.stats import norm

import screenvoi as sv
from screenvoi.engine.loading import load_program
from screenvoi.evaluation.jobs import EXAMPLE_ECONOMICS, Plan, planned_jobs
from screenvoi.evaluation.replay import JOURNAL, play
from screenvoi.evaluation.scorecard import Scorecard
from screenvoi.evaluation.scores import crps, randomised_pit
from screenvoi.models.model import configure

PLATEAU = configure(load_program("plateau"))


def complete(seed=0):
    table = grid()
    return table.assign(
        **{"yield": np.random.default_rng(seed).uniform(0, 30, 24) + table.heat / 2}
    )


@pytest.fixture
def table(tmp_path):
    both = pd.concat([complete(0).assign(substrate="one"), complete(1).assign(substrate="two")])
    both.assign(conversion=both["yield"] + 3).to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"


def finished(out):
    journal = out / JOURNAL
    return journal.read_text().count("}]") if journal.exists() else 0


def test_scores_against_closed_forms():
    rng = np.random.default_rng(0)
    exact = 0.7 * (2 * norm.cdf(0.7) - 1) + 2 * norm.pdf(0.7) - np.pi**-0.5
    assert crps(rng.normal(size=(10, 40_000)), np.full(40_000, 0.7)).mean() == pytest.approx(
        exact, rel=0.01
    )
    with_atom = np.maximum(rng.normal(size=(501, 4000)), 0)
    pit = randomised_pit(with_atom[1:], with_atom[0], rng)
    assert np.quantile(pit, [0.1, 0.3, 0.9]) == pytest.approx([0.1, 0.3, 0.9], abs=0.02)


def test_audit_scores_only_what_the_fit_had_not_seen(cli, tmp_path):
    truth = complete()
    cli("decide", write_study(tmp_path, truth.sample(10, random_state=0)))
    truth.to_csv(tmp_path / "all.csv", index=False)
    found, audited = decision(tmp_path / "out"), sv.audit(tmp_path / "out", tmp_path / "all.csv")
    assert "Scored: 14 reactions. Not counted: 10" in repr(audited)

    yields = pd.DataFrame(found["batch"]).merge(truth)["yield"]
    gains = np.maximum(yields.cummax() - found["incumbent"]["yield"], 0)
    assert audited.rounds.realised_gain[1:].tolist() == pytest.approx(gains.tolist())
    assert audited.rounds.realised_net[3] == pytest.approx(5000 * gains[2] - 3500)
    forecast = (
        pd.read_csv(tmp_path / "out" / "predictions.csv").merge(truth).query("measured.isna()")
    )
    rmse = np.sqrt(np.mean((forecast["mean"] - forecast["yield"]) ** 2))
    assert audited.scores["rmse"] == pytest.approx(rmse, abs=0.5)

    pd.DataFrame(found["batch"][:2]).merge(truth).to_csv(tmp_path / "few.csv", index=False)
    assert sv.audit(tmp_path / "out", tmp_path / "few.csv").rounds.k.tolist() == [0, 1, 2]
    status, said = cli("audit", tmp_path / "out", tmp_path / "screen.csv")
    assert (status, "had seen" in said) == (2, True)


def test_screens_follow_the_documented_recipe():
    (job,) = planned_jobs(EXAMPLE / "all_yields.csv", [PLATEAU], Plan(screens=1, size=60, seed=13))
    example = sv.load_study(EXAMPLE).screen
    assert job.screened()[0].screen.condition.tolist() == example.condition.tolist()
    assert job.screened()[0].screen.value.tolist() == example.value.tolist()


def test_hidden_yields_cannot_reach_the_model(table):
    (job,) = planned_jobs(table, [PLATEAU], Plan(screens=1, size=8))
    assert [factor.name for factor in job.study.factors] == ["ligand", "base", "heat"]
    hidden = job.problem.yields.copy()
    hidden[job.screened()[0].untried] = 100
    other = replace(job, problem=replace(job.problem, yields=hidden))
    (_, first), (_, second) = play(job), play(other)
    promises = ["k", "promised", "best_round_promised", "best_round_p_pays", "promised_gain_of_8"]
    assert [first[name] for name in promises] == [second[name] for name in promises]
    assert second["gain_of_8"] == pytest.approx(100 - first["incumbent"])


def test_a_failed_fit_counts_as_locking_in(table):
    (job,) = planned_jobs(table, [PLATEAU], Plan(screens=1, size=8))
    study = job.study.with_sampler(draws=10, retries=0)
    row = play(replace(job, study=study))[1]
    assert (row["verdict"], row["promised"], row["realised"]) == ("checks_failed", 0, 0)
    figures = Scorecard(pd.DataFrame([row]), EXAMPLE_ECONOMICS).figures
    assert figures.set_index("figure").value["failed"] == 1


def test_differences_between_models_have_paired_errors():
    luck = np.random.default_rng(0).normal(0, 1000, 400)
    rows = pd.DataFrame(
        {"family": "a", "screen": range(400), "k": 1, "verdict": "buy", "promised": 0}
    )
    both = pd.concat(
        [rows.assign(model="x", realised=luck + 50), rows.assign(model="y", realised=luck)]
    )
    figures = Scorecard(both, EXAMPLE_ECONOMICS).figures.set_index(["model", "figure"])
    assert figures.se["x", "realised"] == pytest.approx(luck.std() / 20, rel=0.1)
    assert figures.loc["x less y", "realised"][["value", "se"]].tolist() == pytest.approx(
        [50, 0], abs=1e-6
    )


def test_replay_resumes_and_a_cluster_that_loses_a_worker_agrees(cli, table, tmp_path, monkeypatch):
    out = tmp_path / "local"
    options = ["replay", table, "--size", "8", "--screens", "6"]
    with monkeypatch.context() as patch:
        patch.setenv("SCREENVOI_CORES", "1")  # two workers would take all the screens at once
        running = subprocess.Popen([COMMAND, *options, "--out", out], stderr=subprocess.PIPE)
    while not finished(out):
        assert running.poll() is None
        time.sleep(0.05)
    running.send_signal(signal.SIGINT)
    assert b"Traceback" not in running.communicate(timeout=120)[1]
    assert finished(out) < 6
    assert cli(*options, "--out", out)[0] == 0
    keys = [json.loads(line)[0] for line in (out / JOURNAL).read_text().split("\n") if line]
    assert len(keys) == len(set(keys)) == 6
    local = pd.read_csv(out / "replay.csv")
    assert local.problem.tolist() == ["one", "two"] * 3
    assert "always lock in" in pages(out / "replay.pdf")[0]

    quiet = {"dashboard_address": None, "host": "127.0.0.1", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **quiet) as cluster:
        victim = psutil.Process(cluster.workers[0].pid)

        def kill_midway():
            while finished(tmp_path / "far") < 2:
                time.sleep(0.05)
            victim.kill()

        threading.Thread(target=kill_midway, daemon=True).start()
        address = cluster.scheduler_address
        assert cli(*options, "--out", tmp_path / "far", "--scheduler", address)[0] == 0
        assert not victim.is_running()
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "far" / "replay.csv"), local)
