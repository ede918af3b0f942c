"""Tidy tables in, Altair out."""
