name: Variance claims

on: [push, pull_request]

jobs:
  claims:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install pytest ./vendor/cisexact
      - run: pytest models test_claims.py
      - run: cisexact check models/*.cisexact.toml --junit claims.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: claims
          path: claims.xml
