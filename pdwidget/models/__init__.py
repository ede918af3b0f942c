"""What a model answers on a scale, and the routes that answer fast."""
