"""Experiments other than the next round: the first screen (`design`), a ranking from past successes
(`precedent`), and the final head-to-head (`trial`).
"""
