"""Holds model and data, caches, and assembles results."""
