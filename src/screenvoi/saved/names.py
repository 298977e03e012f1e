"""The names of the files in an output folder."""

MEMO, DECISION, PREDICTIONS, POSTERIOR = (
    "memo.pdf",
    "decision.json",
    "predictions.csv",
    "posterior.nc",
)
SHEET, FIRST_SHEET, PLAN = "next_round.csv", "first_of_two_rounds.csv", "two_rounds.json"
LAST_ROUND, WINDOW = "last_round.json", "window.json"
CHECK, FINDINGS = "check.pdf", "check.json"

FITS = "fits"
MAIN_FIT = f"{FITS}/fit.npz"
NOISY_FIT = f"{FITS}/if-noisy.npz"
CONFORMAL = f"{FITS}/conformal.npy"


def limited_fit(place: int) -> str:
    """Of the study's other responses, from 0."""
    return f"{FITS}/second-response{f'-{place + 1}' if place else ''}.npz"
