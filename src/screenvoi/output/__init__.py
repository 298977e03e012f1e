"""An Analysis as sentences, tables, figures, PDFs and files. Nothing here samples or prices.

`terminal`, `records` (JSON) and `memo` (PDF) share their `wording`. Each page of the memo has a
module in `pages`. `plots` picks the data for each of the `figures`, and `files` writes everything
out.
"""
