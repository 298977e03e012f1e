"""The pages of the memo. Each gives a dictionary to the block of the same name in
`reports/templates/memo.html`, which only lays it out.
"""
