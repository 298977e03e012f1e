"""Can the model and its advice be believed?

`check` tests a model on its own screen, and `sbc` on simulated ones. `audit` scores a saved
forecast against later results, and `replay` reruns the whole decision on screens of complete
tables.
"""
