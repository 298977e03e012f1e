"""From forecasts to money. Nothing here runs Stan or writes a sentence.

`valuation` says what a condition is worth at the plant, `gains` and `noisy` what a round would add,
`batches` which reactions to choose under the lab's `terms`, and `pricing` which size to buy.
`appraisal` takes those steps in order, and ends in the plain numbers of `decision`.
"""
