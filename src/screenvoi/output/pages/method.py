"""Page six: method, assumptions and provenance."""

from itertools import islice
from typing import Any

from screenvoi.analysis import Analysis
from screenvoi.decision.two_rounds import SIMULATIONS
from screenvoi.engine.diagnostics import HIGHEST_K, Diagnostics
from screenvoi.models.parameters import summary_of
from screenvoi.output.pdf import PrintedTable
from screenvoi.output.records import provenance
from screenvoi.output.wording import overall_name
from screenvoi.phrases import counted, in_words, shortened
from screenvoi.studies.naming import economics_text

MOST_PARAMETERS = 22


def method_page(analysis: Analysis) -> dict[str, Any]:
    source = provenance(analysis)
    rows = [[shortened(name, 50), digest[:16]] for name, digest in source["inputs"].items()]
    rows.append([analysis.fit.model.program.path.name, source["stan_source_hash"][:16]])
    versions = ", ".join(f"{name} {number}" for name, number in source["versions"].items())
    cut_short = len(analysis.fit.scalars) > MOST_PARAMETERS
    priors = analysis.evidence.priors if analysis.evidence else {}
    return {
        "method": _method(analysis),
        "assumptions": _assumptions(analysis),
        "parameters": _parameters(analysis),
        "more_parameters": "The rest are in posterior.nc." if cut_short else "",
        "priors": PrintedTable(
            ["Prior", "Setting"],
            [[name, str(value)] for name, value in priors.items()],
        ),
        "hashes": PrintedTable(["Input", "SHA-256 begins"], rows),
        "versions": f"Seed {source['seed']}. {versions}.",
    }


def _parameters(analysis: Analysis) -> PrintedTable:
    summary = summary_of(
        dict(islice(analysis.fit.scalars.items(), MOST_PARAMETERS)), convergence=False
    )
    rows = [
        [shortened(str(name), 38), *(f"{x:.2f}" for x in values)]
        for name, *values in summary[["mean", "q05", "q95"]].itertuples()
    ]
    return PrintedTable(["Parameter", "Mean", "5%", "95%"], rows)


def _method(analysis: Analysis) -> list[str]:
    fit, decision, study = analysis.fit, analysis.decision, analysis.study
    model, settings, parts = fit.model, fit.posterior.settings, len(fit.posterior.data.parts)
    response, quantity = study.response, study.response.quantity
    sides = zip(("below", "above")[:: response.direction], vars(model.limits).values(), strict=True)
    ends = [f"{side} {response.exactly(x)}" for side, x in sides if x]
    censoring = f" Results {in_words(ends)} are censored." if ends else ""
    if response.span:
        censoring += " The model's scale was set from the results, and it forecasts nothing beyond."
    best = decision.best_round
    gain = "the amount by which its best result beats the incumbent, or zero"
    if analysis.decision.inferred:
        gain = f"the true {quantity} of the condition that then looks best, less the incumbent's"
    fitted = f"sampled it in {settings.chains} chains of {settings.draws:,} draws"
    texts = [
        f"The model, {model.name}, is {model.program.header.about}.{censoring} Stan "
        f"{'fitted it' if fit.diagnostics.laplace else fitted}, and drew the {response.plural} of "
        "all "
        f"{len(fit.study.untried):,} untried conditions jointly, {len(fit.survey.yields):,} times.",
        f"The round was chosen among the {len(decision.candidates):,} most promising conditions on "
        f"{decision.choosing_draws:,} further draws, and priced on {len(best.gains):,} others, so "
        f"that choosing cannot flatter the price. Its gain is {gain}. The recommended size is the "
        "smallest within Monte Carlo error of the highest expected gain in money, less cost.",
    ]
    if decision.priced:
        texts[-1] += (
            f" The Monte Carlo error is {study.economics.estimate(best.net_error, 1)} "
            f"on that value and {100 * best.p_pays_error:.1f} points on the chance of paying."
        )
    if new := int(study.space.is_new.sum()):
        texts.append(
            f"Of those conditions, {new} are the best so far with one or more levels that nobody "
            "has listed. A new name is one more draw from its factor, and a new setting lies one "
            "step beyond or between those run."
        )
    if analysis.two_rounds:
        texts.append(
            f"For two rounds, the forecast was conditioned on {SIMULATIONS} simulated "
            "results of the first. Each second round was chosen on half of its draws and priced "
            "on the rest."
        )
    if fit.diagnostics.laplace:
        texts.append(_laplace(fit.diagnostics))
    if fit.diagnostics.held:
        texts[-1] += (
            f" The {fit.diagnostics.held:,} censored results were held at their likeliest places "
            "while the parameters were drawn, and then drawn afresh for each forecast."
        )
    if parts > 1:
        texts.append(
            f"The likelihood was cut into {parts} parts of neighbouring reactions, treated as "
            "independent. That tends to understate a round's gain."
        )
    return texts


def _laplace(checks: Diagnostics) -> str:
    drawn = (
        "An approximation was used for this large screen: the parameters were drawn from a "
        "normal at the posterior mode (Laplace)"
    )
    left = f"{checks.min_ess:,.0f} effective draws"
    forecast = "Given the parameters, the forecast is exact."
    if checks.pareto_k is None:
        return (
            f"{drawn}, then reweighted to {left}. This saved fit does not record how fully that "
            f"corrected them. {forecast}"
        )
    k = f"Pareto k {checks.pareto_k:.2f}"
    if checks.fully_corrected:
        return (
            f"{drawn}, then fully corrected by the exact density ({k}), which left {left}. "
            f"{forecast}"
        )
    weights = f"unreliable ({k}, above {HIGHEST_K})"
    if checks.tempering_power != 1:
        weights = (
            f"too uneven to use in full ({k}), so they were raised to the power "
            f"{checks.tempering_power:.2f}"
        )
    return (
        f"{drawn}, then only partly corrected by the exact density. The weights were {weights}, "
        f"and left {left}. Some of the normal's error remains, and the Monte Carlo error does not "
        f"include it; exact = true under [sampler] removes it. {forecast}"
    )


def _assumptions(analysis: Analysis) -> list[str]:
    study, quantity = analysis.study, analysis.study.response.quantity
    texts = [
        economics_text(study.economics, study.response),
        "Only a condition that has been run can go to the plant, and it gives there what "
        + (
            "endless repeats would average." if analysis.decision.noisy else "it did in the screen."
        ),
    ]
    if analysis.decision.noisy:
        stated = (
            f"an assay error of {study.response.difference(study.modelling.assay_error)}"
            if study.modelling.assay_error
            else ""
        )
        texts.append(
            f"Repeat noise is estimated from {stated or 'the replicates'}. It is smaller for "
            f"poor results, but not near the best. Forecasts are of true {study.response.plural}."
        )
    plant = [
        f"{shortened(x, 30)} {study.economics.exact(cost)}"
        for x, cost in study.lab.costs_of("plant")
    ]
    if plant:
        texts.append(f"Plant costs are set against {quantity}: {shortened(in_words(plant), 300)}.")
    if study.requirements:
        limits = in_words([str(each) for each in study.requirements])
        texts.append(f"A condition counts only with {limits}. Each response is modelled apart.")
    if study.plant.across:
        texts.append(
            f"A condition is judged by its {overall_name(study)}, and can go to the plant once it "
            "has been run on one of them."
        )
    if held := [f"{name} ±{amount:g}" for name, amount in study.plant.tolerance.items()]:
        texts.append(
            f"The plant holds {shortened(in_words(held), 200)}. A condition is judged at its set "
            "point and at the edges of those tolerances."
        )
    if study.lab.rules.budget is not None:
        texts.append(f"The round may cost at most {study.economics.exact(study.lab.rules.budget)}.")
    if len(study.lab.under_way):
        texts.append(
            f"{counted(len(study.lab.under_way), 'reaction')} under way cost nothing more."
        )
    return texts
