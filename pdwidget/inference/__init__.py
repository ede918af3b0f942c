"""Uncertainty: replicates of an estimate, and the contrasts and intervals that are made from them."""
