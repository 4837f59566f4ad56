"""Each built-in family of estimators has one module here."""
