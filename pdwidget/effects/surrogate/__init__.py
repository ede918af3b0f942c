"""A readable model of y, on features that a black box has helped to simplify."""
