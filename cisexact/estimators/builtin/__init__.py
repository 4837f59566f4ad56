"""Each built-in family of estimators has one module here. Start with `classical`, which has IS, PDIS and SIS."""
