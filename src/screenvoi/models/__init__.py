"""A study as Stan's data, and Stan's draws as a Fit and its Forecasts.

`fit` is the entry. `contract` checks a program, `stan_data` builds its data, `forecast` reads its
generated quantities, and `shortlist` picks the conditions worth more draws. The rest describe a
fit: its effects, suspect results, predictive checks, priors and labelled draws.
The maths itself is in `stan/`.
"""
