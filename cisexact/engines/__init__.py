"""The engines compute an estimator's exact moments on a model, and name no estimator. Start with `solver`."""
