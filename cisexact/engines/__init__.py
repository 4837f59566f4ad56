"""The routes from a model and an estimator to exact moments. They name no estimator."""
