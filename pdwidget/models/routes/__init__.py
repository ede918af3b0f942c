"""The ways to answer a sweep: walking trees, shifting a linear predictor, or batched calls of the model."""
