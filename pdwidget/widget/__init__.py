"""Traits, the background worker and the messages to and from the browser."""
