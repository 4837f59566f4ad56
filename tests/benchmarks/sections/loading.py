"""Loading a dense model of three-digit decimals, and a table of a million rows of full floats.

Each time stands beside that of the standard library's parser alone on the same file, or on the JSON file for arrays.
"""

import csv
import json
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import Check, duration, equal, measure, memory
from peers.dense import dense

import cisexact as cx

ROWS = 10**6
PARSERS = {
    ".json": json.load,
    ".toml": lambda file: tomllib.loads(file.read()),
    ".csv": lambda file: sum(1 for _ in csv.reader(file)),
}


def size(model):
    return len(model.transitions.state if isinstance(model, cx.ArrayModel) else model.definition.transitions)


def from_arrays():
    arrays = dense(50, 4, 3)
    return lambda: size(cx.from_arrays(**arrays, layout="SAS"))


def from_file(path):
    return lambda: size(cx.load(path))


def parser_alone(path):
    def parse():
        with path.open() as file:
            PARSERS[path.suffix](file)

    return parse


def write_table(path):
    rng = np.random.default_rng(0)
    columns = rng.integers(0, ROWS // 20, ROWS), rng.dirichlet(np.ones(5), ROWS // 5).ravel(), rng.random(ROWS)
    with path.open("w") as file:
        file.write("state,action,next,probability,reward\n")
        for i, (following, chance, reward) in enumerate(zip(*columns, strict=True)):
            file.write(f"{i // 20},{i // 5 % 4},{following},{chance},{reward}\n")


def row(work, ours, parser, transitions, seconds, megabytes):
    return {
        "Work": work,
        "cisexact": Check(duration(ours.seconds), ours.seconds < seconds),
        "Parser alone": duration(parser.seconds),
        "Peak memory": memory(ours, megabytes),
        "Transitions": equal(ours.answer, transitions),
    }


def rows():
    with TemporaryDirectory() as folder:
        paths = {kind: Path(folder, f"model{kind}") for kind in PARSERS}
        model = cx.from_arrays(**dense(50, 4, 3), layout="SAS")
        model.save(paths[".json"])
        model.save(paths[".toml"])
        write_table(paths[".csv"])
        alone = {kind: measure(parser_alone, path) for kind, path in paths.items()}
        yield row("dense(50,4,3) from arrays", measure(from_arrays), alone[".json"], 10_000, 0.3, 500)
        for kind in (".json", ".toml"):
            yield row(f"dense(50,4,3) from `{kind}`", measure(from_file, paths[kind]), alone[kind], 10_000, 0.3, 500)
        yield row("A million rows of CSV", measure(from_file, paths[".csv"]), alone[".csv"], ROWS, 20, 1000)
