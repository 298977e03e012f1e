"""A head-to-head of finalists. `assignment` splits the `units` into groups that `balance` matches,
and `analysis` tests the results by `significance`.
"""
