"""Choose a first screen. `choice` is the entry, `prior` asks the model which levels are alike,
`plating` keeps to the lab's rules, and `spread` does the search.
"""
