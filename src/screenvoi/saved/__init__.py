"""An output folder: writing it safely, and reading back what earlier runs left in it.

`folder` never overwrites a user's file. `fits` has the format of a saved fit, and `migrations` the
older ones. `findings`, `last_round` and `unlisted` are what one run tells the next.
"""
