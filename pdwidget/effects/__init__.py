"""One file per method: arrays in, arrays out."""
