"""A Response alone knows the range, the direction and the unit."""

import re
from dataclasses import replace

import numpy as np
import pytest
from helpers import decided, decision, loaded, pages
from hypothesis import given
from hypothesis import strategies as st

import screenvoi as sv
from screenvoi.studies.response import BEST, WORST, Response

WASTE = Response("waste", low=0, high=400, goal="minimise", unit=" kg", quantity="mass")


@given(st.floats(-500, 500), st.floats(1, 1000), st.floats(0, 1), st.booleans())
def test_a_result_comes_back_from_the_standard_scale(low, span, share, minimised):
    response = Response(low=low, high=low + span, goal="minimise" if minimised else "maximise")
    standard = response.standard(low + share * span)
    assert standard == pytest.approx(BEST * (1 - share if minimised else share), abs=1e-6)
    assert response.natural(standard) == pytest.approx(low + share * span, abs=1e-6)


def test_results_in_words():
    assert [Response().text(x) for x in (91.14, 50, 99.96, BEST)] == [
        "91.1%",
        "50%",
        "over 99.9%",
        "100%",
    ]
    assert (WASTE.text(75), WASTE.exactly(WORST)) == ("100 kg", "400 kg")
    assert (WASTE.range_text(50, 75), WASTE.gain_text(2)) == ("100 to 200 kg", "8.0 kg")


@pytest.mark.usefixtures("rough")
def test_another_range_and_direction_change_the_figures_but_not_the_decision(tmp_path):
    fit = sv.fit(loaded(tmp_path))
    as_yield = decided(fit, value_per_point=4000)
    as_waste = decided(fit.for_study(replace(fit.study, response=WASTE)), value_per_point=1000)
    assert (as_waste.recommended_k, as_waste.expected_net) == (
        as_yield.recommended_k,
        as_yield.expected_net,
    )
    assert as_waste.break_even == pytest.approx(as_yield.break_even / 4)
    assert np.allclose(as_waste.batch.q05, 400 - 4 * as_yield.batch.q95)

    first, *rest = pages(sv.report(as_waste, tmp_path / "out")["memo.pdf"])
    assert "The best mass is 180 kg" in first
    assert "A kg of mass is worth $1,000" in " ".join(rest)
    assert not re.search(r"\bpoints?\b|of yield|highest yield", first)
    assert decision(tmp_path / "out")["incumbent"]["yield"] == 400 - 4 * 55
