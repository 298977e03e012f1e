"""From files to tables, knowing nothing of a study.

`files`, `workbooks` and `sheets` turn a file into rows of text. `tables` finds the header, and
`rows` has the one rule for which rows are data. `roles` has the one rule for what each column is,
from its header (`headers`), its cells (`columns`) and the layout of the screen (`layout`). The rest
read single cells: names and numbers, units, yields, dates and wells.
"""
