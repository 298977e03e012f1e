"""Save what `check` and `precedent` found."""

from dataclasses import replace
from pathlib import Path

from screenvoi.analysis import as_scenarios, with_history
from screenvoi.arguments import checked
from screenvoi.evaluation.check import Check
from screenvoi.output.check_memo import check_memo
from screenvoi.output.files import fit_files, holds_another_decision, write_analysis, write_files
from screenvoi.output.precedent_memo import precedent_memo
from screenvoi.output.records import decision_record
from screenvoi.planning.precedent.ranking import Precedent
from screenvoi.saved.names import CHECK


@checked
def save_check(checked: Check, out: str | Path) -> dict[str, Path]:
    """Write check.pdf and the findings that `report` quotes. Another decision in `out` stays."""
    analysis, out, findings = checked.analysis, Path(out), checked.findings()
    contents = {CHECK: check_memo(checked), **findings.files()}
    if holds_another_decision(out, decision_record(analysis)):
        fits = fit_files(as_scenarios([analysis, *checked.compared], "checked"))
        return write_files(out, analysis.study.sources.inputs, contents | fits)
    analysis = replace(with_history(analysis, out), findings=findings)
    return write_analysis(analysis, out, contents | fit_files(as_scenarios(checked.compared)))


@checked
def save_precedent(found: Precedent, out: str | Path) -> dict[str, Path]:
    """Write the ranking, its shortlist and precedent.pdf, and return where each went."""
    contents = {
        "precedent.csv": found.table,
        "precedent_shortlist.csv": found.shortlist,
        "precedent_curves.csv": found.curves,
        "precedent.pdf": precedent_memo(found),
    }
    return write_files(Path(out), found.record.study.sources.inputs, contents)
