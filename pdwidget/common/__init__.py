"""The vocabulary that every layer shares: scales, limits, errors, progress and parallel work."""
