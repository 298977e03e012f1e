"""What a Stan program must take and give. Checked from its declarations, before it compiles."""

from typing import Any

from screenvoi.engine.compiler import variables_of
from screenvoi.engine.program import Program
from screenvoi.errors import InputError
from screenvoi.models.forecast import ROW_QUANTITIES

OUTPUTS = {"yield_draws": "matrix[n_surfaces, n_candidates]", "watched_latent": "vector[n_watched]"}
OUTPUTS |= dict.fromkeys(ROW_QUANTITIES, "vector[n_scored]")


def check_contract(program: Program, data: dict[str, Any]) -> None:
    declared = variables_of(program)
    for name, form in OUTPUTS.items():
        found = declared["generated quantities"].get(name)
        if not found or found["dimensions"] != form.count(",") + 1:
            raise InputError(
                f"In {program.path}, the generated quantity `{name}` is "
                f"{'misshapen' if found else 'missing'}. Declare it as `{form} {name};`, or "
                "include blocks/outputs.stan."
            )
    for name in declared["inputs"]:
        if name not in data:
            source = (
                f"as `{name.removeprefix('prior_')}` among the priors in its //| header"
                if name.startswith("prior_")
                else "under [model.data] in the study file"
            )
            raise InputError(f"{program.path} takes the data `{name}`. Give it {source}.")
