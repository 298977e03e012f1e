"""Rank conditions from a record of successes. `ranking` is the entry, `record` reads the files,
`model` runs Stan, and `baselines` and `scores` judge the result.
"""
