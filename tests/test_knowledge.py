"""Similarities and predictors: how they are read, and what the model makes of them."""

import numpy as np
import pandas as pd
import pytest
from helpers import decided, grid, loaded, pages, small_screen, write_study
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit

import screenvoi as sv
from screenvoi.models.forecast import Request
from screenvoi.models.model import chosen_model
from screenvoi.models.prior import from_prior
from screenvoi.studies import molecules
from screenvoi.studies.similarity import correlations

LEVELS = {"ligand": [f"L{n}" for n in range(12)], "base": list("wxyz")}
PREDICTOR = '[[predictors]]\nfile = "known.csv"'
DESCRIPTORS = '[similarity.ligand]\ndescriptors = "known.csv"'
SMILES = '[similarity.ligand]\nsmiles = "known.csv"'


def knowing(folder, known, rest, *study):
    folder.mkdir(exist_ok=True)
    text = known if isinstance(known, str) else known.to_csv(index=False)
    (folder / "known.csv").write_text(text)
    return write_study(folder, *study, rest=rest)


def error_of(study, truth, rows):
    return np.abs(decided(sv.fit(study)).predictions()["mean"] - truth)[rows].mean()


@pytest.mark.usefixtures("rough")
def test_a_level_never_run_borrows_from_its_relatives(tmp_path):
    rng, table, bulky = np.random.default_rng(0), grid(LEVELS), np.arange(12) % 2
    table["yield"] = 90 * expit(np.repeat(4 * bulky - 2, 4) + rng.normal(0, 0.3, 48))
    unseen = table.ligand.isin(["L0", "L1"])
    collinear = pd.DataFrame(np.outer(bulky, rng.normal(size=200)) + rng.normal(0, 0.2, (12, 200)))
    known = collinear.add_prefix("d").assign(ligand=LEVELS["ligand"])
    names = np.array(LEVELS["ligand"])
    families = (
        f"[families.ligand]\nbig = {names[bulky == 1].tolist()}\n"
        f"small = {names[bulky == 0].tolist()}\n[similarity.ligand]\nfamilies = true"
    )
    errors = [
        error_of(
            sv.load_study(knowing(tmp_path, known, rest, table[~unseen], LEVELS)),
            table["yield"],
            unseen,
        )
        for rest in ("", DESCRIPTORS, families)
    ]
    assert max(errors[1:]) < errors[0] / 2


@pytest.mark.usefixtures("rough")
def test_a_good_predictor_is_used_and_a_junk_one_fades_out(tmp_path):
    rng, table = np.random.default_rng(0), grid(LEVELS)
    latent = rng.normal(0, 1.5, 48)
    table["yield"] = 90 * expit(latent + rng.normal(0, 0.3, 48))
    known = table.assign(barrier=80 - 5 * latent, junk=rng.normal(size=48))
    rest = f'{PREDICTOR}\ncolumn = "barrier"\n{PREDICTOR}\ncolumn = "junk"'
    study = sv.load_study(knowing(tmp_path, known, rest, table[::2], LEVELS))
    advice = decided(fit := sv.fit(study))
    assert fit.scalars["predictor_part[barrier]"].mean() < -0.7
    assert abs(fit.scalars["predictor_part[junk]"].mean()) < 0.1
    assert np.abs(advice.predictions()["mean"] - table["yield"])[study.untried].mean() < 8

    memo = " ".join(pages(sv.report(advice, tmp_path / "out")["memo.pdf"]))
    assert "inversely" in memo
    assert "fades out" in memo
    again = sv.predict(sv.load_fit(tmp_path / "out"), table.iloc[[1, 3]])
    assert again["mean"].tolist() == pytest.approx(advice.predictions([1, 3])["mean"], abs=1.5)


def test_an_earlier_forecast_is_matched_by_name_where_it_overlaps(tmp_path):
    earlier = grid({"Ligand": ["xphos", "SPhos", "other"], "heat": [25, 75], "time": [1, 2]})
    earlier["mean"] = np.repeat([10.0, 40, 70], 4) + (earlier.heat > 50) * 20 + earlier.time
    study = sv.load_study(knowing(tmp_path, earlier.assign(q05=0), PREDICTOR))
    table = study.space.frame()
    by_ligand = table.ligand.map({"XPhos": 10, "SPhos": 40, "dppf": 40, "PPh3": 40}).astype(float)
    expected = by_ligand + (table.heat == 80) * 20
    (known,) = study.modelling.knowledge.predictors.values()
    assert known.values == pytest.approx((expected - expected.mean()) / expected.std(ddof=0))
    assert "50% of the conditions" in known.source


@pytest.mark.parametrize(
    ("known", "rest", "expected"),
    [
        ("ligand,x\nXPhos,1\nSPhos,two\ndppf,3", DESCRIPTORS, "(cell B3): 'two'"),
        ("ligand,x\nXPhos,(1)\nSPhos,(2)\ndppf,3", DESCRIPTORS, "(cell B2): '(1)'"),
        ('ligand,x\nXPhos,987\nSPhos,"1,476"\ndppf,3', PREDICTOR, "thousands or decimals"),
        ("ligand,x\nXPhos,2 h\nSPhos,30 min\ndppf,3 h", PREDICTOR, "'30 min' is not in h"),
        ("heat,x\n20,1\nhot,2", PREDICTOR, "(cell A3): 'hot'"),
        ("heat,x\n293,1\n353,2", PREDICTOR, "Use one unit"),
        ("ligand,heat,x\n", PREDICTOR, "no rows"),
        ("ligand,x\nA,1\nB,2\nC,3", DESCRIPTORS, "describes 0 of the levels"),
        ("ligand,x\nXPhos,1\nXPhos,2", DESCRIPTORS, "rows 2 and 3"),
        ("ligand,smiles\nXPhos,C(C\nSPhos,C\ndppf,CC", SMILES, "(cell B2): 'C(C'"),
        ("heat,x\n20,1", DESCRIPTORS.replace("ligand", "heat"), "is for names"),
        ("ligand,x,y\nXPhos,1,2\nSPhos,2,3", PREDICTOR, "Say which column"),
        ("ligand,x\nXPhos,1\nSPhos,high\ndppf,2", PREDICTOR, "(cell B3): 'high'"),
        ("ligand,x\nA,1\nB,2", PREDICTOR, "the same for all"),
        ("metal,x\nA,1\nB,2", PREDICTOR, "has no column 'ligand'"),
        (
            small_screen().assign(mean=lambda t: t["yield"]).rename(columns={"yield": "measured"}),
            PREDICTOR,
            "count twice",
        ),
    ],
)
def test_bad_knowledge_is_refused(tmp_path, cli, known, rest, expected):
    status, said = cli("decide", knowing(tmp_path, known, rest))
    assert (status, expected in said) == (2, True), said


@pytest.mark.parametrize("compare", [molecules.by_message_passing, molecules.by_fingerprints])
def test_structures_put_relatives_together_however_they_are_written(compare):
    smiles = ["CC(=O)[O-].[K+]", "[K+].[O-]C(C)=O", "CC(=O)[O-].[Cs+]", "c1ccccc1", "Cc1ccccc1"]
    found = correlations(compare(list(map(molecules.molecule, smiles))))
    assert found[0] == pytest.approx(found[1], abs=1e-4)
    assert found[0, 1] > found[0, 2] > found[0, 3] < found[3, 4]


OTHERS = ["c1ccccc1P(c1ccccc1)c1ccccc1", "CCN(CC)CC", "OC(=O)c1ccccc1", "CC(C)(C)P(C)C"]
BOX = "CC(C)(C1=N[C@@H](c2ccccc2)CO1)C1=N[C@@H](c2ccccc2)CO1"


@pytest.mark.parametrize("compare", [molecules.by_message_passing, molecules.by_fingerprints])
@pytest.mark.parametrize(
    ("one", "respelled", "isomer"),
    [
        ("C[C@H](N)C(=O)O", "N[C@@H](C)C(=O)O", "C[C@@H](N)C(=O)O"),
        ("C[C@H](N)C(=O)O", "[CH3:1][C@H](N)C(O)=O", "CC(N)C(=O)O"),
        ("OC(=O)/C=C/C(=O)O", r"OC(=O)\C=C\C(=O)O", r"OC(=O)/C=C\C(=O)O"),
        ("C[C@H]1CC[C@H](O)CC1", "C[C@@H]1CC[C@@H](O)CC1", "C[C@H]1CC[C@@H](O)CC1"),
        (BOX, BOX.replace("c2ccccc2", "C2=CC=CC=C2"), BOX.replace("@@", "@")),
        (BOX, BOX.replace("c2ccccc2", "C2=CC=CC=C2"), BOX.replace("@@", "@", 1)),
    ],
)
def test_stereoisomers_are_alike_but_not_the_same(compare, one, respelled, isomer):
    found = correlations(compare(list(map(molecules.molecule, [one, respelled, isomer, *OTHERS]))))
    assert found[0, 1] == pytest.approx(1, abs=1e-9)
    assert max(0.6, *found[0, 3:]) < found[0, 2] < 0.92
    assert np.linalg.eigvalsh(found).min() > -1e-9


@pytest.mark.parametrize("compare", [molecules.by_message_passing, molecules.by_fingerprints])
def test_stereo_marks_change_nothing_without_an_isomer(compare):
    marked, plain = (
        compare(list(map(molecules.molecule, [first, *OTHERS])))
        for first in (BOX, BOX.replace("[C@@H]", "C"))
    )
    assert marked == pytest.approx(plain)


@pytest.mark.parametrize(
    ("known", "rest"),
    [
        ("ligand,smiles\nXPhos,CCP\nSPhos,PCC\ndppf,c1ccccc1\nPPh3,CC(=O)O", SMILES),
        ("ligand,x\nXPhos,1\nSPhos,1\ndppf,3\nPPh3,7", DESCRIPTORS),
        ("", '[families.ligand]\na = ["XPhos", "SPhos"]\n[similarity.ligand]\nfamilies = true'),
    ],
)
def test_two_levels_are_never_perfectly_correlated(tmp_path, known, rest):
    found = (
        sv.load_study(knowing(tmp_path, known, rest)).modelling.knowledge.likeness["ligand"].values
    )
    assert found[0, 1] == pytest.approx(0.95)
    assert np.diag(found) == pytest.approx(1)
    assert np.linalg.eigvalsh(found).min() > 0.01


@given(st.integers(3, 15), st.integers(1, 40), st.integers(0, 99))
def test_a_likeness_is_a_correlation_matrix(levels, columns, seed):
    features = np.random.default_rng(seed).integers(0, 3, (levels, columns)).astype(float)
    found = correlations(features @ features.T)
    assert np.diag(found) == pytest.approx(1)
    assert np.linalg.eigvalsh(found).min() > -1e-9


def test_a_ranking_by_the_screen_itself_is_refused_and_one_by_other_records_is_used(tmp_path):
    (tmp_path / "out").mkdir()
    grid().assign(p_success=np.linspace(0, 1, 24)).to_csv(
        tmp_path / "out/precedent.csv", index=False
    )
    rest = '[[predictors]]\nfile = "out/precedent.csv"\n'
    with pytest.raises(sv.InputError, match="count twice"):
        loaded(tmp_path, rest=rest)
    study = loaded(tmp_path, rest=f'{rest}[precedent]\nfile = "notebook.csv"')
    assert "'p_success'" in study.modelling.knowledge.sources(study.response)[0]


@pytest.mark.parametrize(("top", "shift"), [(30, logit(28 / 103) - 0.9), (95, 0)])
def test_an_earlier_screen_lowers_the_prior_median_of_the_ceiling_at_most(tmp_path, top, shift):
    forecast = grid().assign(measured=np.nan, mean=np.arange(24.0) + top - 22)
    saved = forecast.rename(columns=str.upper).to_csv(index=False) + "Total,-,1200,,468\n"
    priors = "\n[model.priors]\ncarry = [1, 0.01]"
    study = sv.load_study(knowing(tmp_path, saved, PREDICTOR + priors))
    assert study.modelling.knowledge.earlier_top == top
    request = Request(np.arange(1), 2400, 2400)
    sampler = study.with_sampler(draws=2400).modelling.sampler
    drawn, _ = from_prior(study, chosen_model(study), sampler, request)
    place, carry = logit((drawn["ceiling"].draws - 2) / 103), expit(1)
    assert place.mean() == pytest.approx(0.9 + carry * shift, abs=0.15)
    assert place.std() == pytest.approx(1.8 * np.sqrt(1 - carry**2), abs=0.12)


@pytest.mark.usefixtures("rough", "blank_figures")
def test_a_screen_overrules_a_wrong_earlier_ceiling_and_is_saved_with_it(tmp_path):
    forecast = grid().assign(measured=np.nan, mean=np.arange(24.0) / 4)
    study = sv.load_study(knowing(tmp_path, forecast, PREDICTOR))
    memo = pages(sv.report(advice := decided(sv.fit(study)), tmp_path / "out")["memo.pdf"])
    assert "An earlier screen reached only about 6%" in memo[0]
    assert advice.decision.diagnostics.passed
    assert np.quantile(advice.fit.scalars["ceiling"], 0.05) > 45
    assert sv.load_fit(tmp_path / "out").study.modelling.knowledge.earlier_top == 5.5
