"""Makes expected.json from the catalog's files, with fractions alone. It imports nothing from the package.

It follows every history. Those with the same state and product of ratios go on together, with the sums over them of
the probability times 1, S and S², where S is the estimate so far.

Run it to bring the file up to date, after adding a name to it.
"""

import json
import re
import tomllib
from collections import defaultdict
from fractions import Fraction
from pathlib import Path

CATALOG = Path(__file__).parents[2] / "cisexact" / "model" / "catalog"
EXPECTED = Path(__file__).with_name("expected.json")


def moves(model, state):
    """Rows of π, μ, the probability of the outcome, the reward and the next state."""
    defaults = {name: Fraction(one["default"]) for name, one in model.get("parameters", {}).items()}

    def number(entry):
        complement, text = re.fullmatch(r"(1 - )?(.*)", str(entry)).groups()
        value = defaults[text] if text in defaults else Fraction(text)
        return 1 - value if complement else value

    rows = [row for row in model["transitions"] if row["state"] == state and state not in model.get("terminal", ())]

    def chance(role, action):
        policy = model[role].get(state, model[role].get("*"))
        return (
            Fraction(1, len({row["action"] for row in rows})) if policy == "uniform" else number(policy.get(action, 0))
        )

    def move(row):
        policies = (chance(role, row["action"]) for role in ("target", "behavior"))
        return *policies, number(row.get("probability", 1)), number(row.get("reward", 0)), row["next"]

    return [*map(move, rows)] or [(Fraction(1), Fraction(1), 1, 0, state)]


def moments(model, name):
    start = {model["start"]: 1} if isinstance(model["start"], str) else model["start"]
    laws = [{state: Fraction(mass) for state, mass in start.items()}] * 2
    histories = {(state, 1): (mass, 0, 0) for state, mass in laws[0].items()}
    for t in range(model["horizon"]):
        following, table = defaultdict(lambda: (0, 0, 0)), {state: moves(model, state) for state, _ in histories}
        for (state, rho), (mass, first, second) in histories.items():
            for target, behavior, chance, reward, after in table[state]:
                if not (drawn := chance * (target if name == "ON" else behavior)):
                    continue
                ratio = 1 if name == "ON" else target / behavior
                weight = laws[0].get(state, 0) / laws[1][state] * ratio if name == "SIS" else rho * ratio
                gain, kept = Fraction(model.get("discount", 1)) ** t * weight * reward, ratio if name == "IS" else 1
                sums = mass, kept * first + gain * mass, kept**2 * second + 2 * kept * gain * first + gain**2 * mass
                key = after, rho * ratio
                following[key] = tuple(old + drawn * new for old, new in zip(following[key], sums, strict=True))
        histories, earlier, laws = following, laws, [defaultdict(Fraction), defaultdict(Fraction)]
        for policy in (0, 1):
            for state, mass in earlier[policy].items():
                for move in moves(model, state):
                    laws[policy][move[4]] += mass * move[policy] * move[2]
    _, mean, second = map(sum, zip(*histories.values(), strict=True))
    return {"mean": str(mean), "variance": str(second - mean**2)}


def expected():
    found = {}
    for name in json.loads(EXPECTED.read_text()):
        model = tomllib.loads((CATALOG / f"{name}.toml").read_text(encoding="utf-8"))
        estimators = {one: moments(model, one) for one in ("IS", "PDIS", "SIS", "ON")}
        found[name] = {"horizon": model["horizon"], "value": estimators["ON"]["mean"], "estimators": estimators}
    return found


if __name__ == "__main__":
    EXPECTED.write_text(json.dumps(expected(), indent=1) + "\n")
