"""Page six: method, assumptions and provenance."""

from typing import Any

from screenvoi.memo.pdf import Table
from screenvoi.models.diagnostics import HIGHEST_K, Diagnostics
from screenvoi.results.phrases import counted, economics_text, in_words, shortened
from screenvoi.results.recommendation import Recommendation
from screenvoi.results.record import provenance
from screenvoi.results.two_rounds import SCENARIOS

MOST_PARAMETERS = 22


def method_page(advice: Recommendation) -> dict[str, Any]:
    source = provenance(advice)
    rows = [[shortened(name, 50), digest[:16]] for name, digest in source["inputs"].items()]
    rows.append([advice.fit.model.program.path.name, source["stan_source_hash"][:16]])
    versions = ", ".join(f"{name} {number}" for name, number in source["versions"].items())
    return {
        "method": _method(advice),
        "assumptions": _assumptions(advice),
        "parameters": _parameters(advice),
        "more_parameters": "The rest are in posterior.nc."
        * (len(advice.fit.scalars) > MOST_PARAMETERS),
        "priors": Table(
            ["Prior", "Setting"],
            [[name, str(value)] for name, value in advice.fit.priors_in_use.items()],
        ),
        "hashes": Table(["Input", "SHA-256 begins"], rows),
        "versions": f"Seed {source['seed']}. {versions}.",
    }


def _parameters(advice: Recommendation) -> Table:
    summary = advice.fit.summary(convergence=False).head(MOST_PARAMETERS)
    rows = [
        [shortened(str(name), 38), *(f"{x:.2f}" for x in values)]
        for name, *values in summary[["mean", "q05", "q95"]].itertuples()
    ]
    return Table(["Parameter", "Mean", "5%", "95%"], rows)


def _method(advice: Recommendation) -> list[str]:
    fit, pricing = advice.fit, advice.pricing
    model, settings, blocks = fit.model, fit.posterior.settings, len(fit.posterior.data.blocks)
    ends = [f"{side} {limit:g}%" for side, limit in vars(model.limits).items() if limit]
    censoring = f" Yields {in_words(ends)} are censored." * bool(ends)
    priced = pricing.gains.shape[1]
    gain = "the amount by which its best result beats the incumbent, or zero"
    if advice.worth.noisy:
        gain = "the true yield of the condition that then looks best, less the incumbent's"
    fitted = f"sampled it in {settings.chains} chains of {settings.draws:,} draws"
    texts = [
        f"The model, {model.name}, is {model.program.header.about}.{censoring} Stan "
        f"{'fitted it' if fit.diagnostics.laplace else fitted}, and drew the yields of all "
        f"{len(fit.study.open):,} untried conditions jointly, {len(fit.survey.yields):,} times.",
        f"The round was chosen among the {len(advice.candidates):,} most promising conditions on "
        f"{len(advice.gains) - priced:,} further draws, and priced on {priced:,} others, so that "
        f"choosing cannot flatter the price. Its gain is {gain}. The recommended size is the "
        "smallest within Monte Carlo error of the highest expected gain in money, less cost.",
    ]
    if advice.priced:
        texts[-1] += (
            f" The Monte Carlo error is {advice.money(advice.net_error, 1)} "
            f"on that value and {100 * advice.p_pays_error:.1f} points on the chance of paying."
        )
    if advice.two_rounds:
        texts.append(
            f"For two rounds, the forecast was conditioned on {SCENARIOS} simulated "
            "results of the first. Each second round was chosen on half of its draws and priced "
            "on the rest."
        )
    if fit.diagnostics.laplace:
        texts.append(_laplace(fit.diagnostics))
    if blocks > 1:
        texts.append(
            f"The likelihood was cut into {blocks} blocks of neighbouring reactions, treated as "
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


def _assumptions(advice: Recommendation) -> list[str]:
    study = advice.study
    texts = [
        economics_text(study.economics),
        "Only a condition that has been run can go to the plant, and it yields there what "
        + ("endless repeats would average." if advice.worth.noisy else "it did in the screen."),
    ]
    if advice.worth.noisy:
        stated = f"an assay error of {study.assay_error:g} points" if study.assay_error else ""
        texts.append(
            f"Repeat noise is estimated from {stated or 'the replicates'}. It is largest at "
            "middling yields. Forecasts are of true yields, without it."
        )
    plant = [
        f"{shortened(x, 30)} {advice.money(cost, None)}" for x, cost in study.costs_of("plant")
    ]
    if plant:
        texts.append(f"Plant costs are set against yield: {shortened(in_words(plant), 300)}.")
    if requirement := study.requirement:
        texts.append(
            f"A condition counts only if its {requirement.response} is at least "
            f"{requirement.at_least:g}. The same program models it, apart from the yield."
        )
    if study.rules.budget is not None:
        texts.append(f"The round may cost at most {advice.money(study.rules.budget, None)}.")
    if len(study.under_way):
        texts.append(f"{counted(len(study.under_way), 'reaction')} under way cost nothing more.")
    return texts
