"""The tree engine: one walk of an ensemble gives exact ICE values for every feature."""
