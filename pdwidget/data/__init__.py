"""Columns and their kinds, outcomes, grids and row samples."""
