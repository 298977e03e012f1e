"""Lock in the best reaction condition, or pay for another round?

import screenvoi as sv

study = sv.study(frame, response="yield", factors=["ligand", "base"])  # or sv.load_study(path)
fit = sv.fit(study)
decision = sv.decide(fit, value_per_point=5000, cost_per_reaction=1500, cost_per_round=10000)
sv.report(decision, "out")
"""

import lazy_loader

__version__ = "0.3.0"

# The names are in __init__.pyi. Each loads on first use, so that `screenvoi --help` is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
