import json

import pytest


def test_json_has_the_matrix(run):
    found = json.loads(run("explain counterexample-c --format json").stdout)
    assert found["estimators"]["PDIS"]["covariance"][0][1] == "-4/125"


@pytest.mark.parametrize(("format", "text"), [("csv", "PDIS,1,2,-4/125"), ("latex", r"\frac{4}{125}")])
def test_other_formats(run, format, text):
    assert text in run(f"explain counterexample-c --format {format}").stdout


def test_statuses(run):
    assert "pools its episodes" in run("explain counterexample-c -e WIS,PDIS", 3).stdout
    assert "T by T" in run("explain ring-5 -T 1001", 2).stderr
