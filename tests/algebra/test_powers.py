"""Every kernel against plain stepping in Python's fractions."""

import random
import subprocess
import sys
from fractions import Fraction
from math import comb

import pytest
from flint import fmpq

from cisexact.algebra.linear.linear_system import LinearSystem, components, most_on_a_path, trim
from cisexact.algebra.linear.powers import annihilator, generating_function, limbs, stepping, term, terms
from cisexact.algebra.linear.powers.choice import shortest_recurrence
from cisexact.algebra.linear.powers.cleared import clear
from cisexact.algebra.linear.powers.reduced import Reduced, as_episodic
from cisexact.algebra.linear.powers.stepping import Stepping
from cisexact.algebra.numbers.exact import RationalFunction, to_exact, to_python
from cisexact.algebra.numbers.rational_function import variable
from cisexact.errors import InputError, LimitError
from cisexact.progress import reporting_to

p, q = variable("p"), variable("q")
POINT = {"p": fmpq(3, 7), "q": fmpq(-11, 5)}
BILLION = 10**9
HALF = fmpq(1, 2)


def system_of(start, matrix, output):
    def sparse(values):
        pairs = values.items() if isinstance(values, dict) else enumerate(values)
        return tuple((j, to_exact(value)) for j, value in pairs if value)

    return LinearSystem(sparse(start), tuple(map(sparse, matrix)), sparse(output))


def fraction(value):
    return to_python(value.at(POINT) if isinstance(value, RationalFunction) else value)


def expected_terms(system, n):
    rows = [[(j, fraction(value)) for j, value in row] for row in system.rows]
    column = [fraction(dict(system.output).get(i, fmpq(0))) for i in range(len(rows))]
    values = []
    for _ in range(n + 1):
        values.append(sum(fraction(value) * column[i] for i, value in system.start))
        column = [sum(value * column[j] for j, value in row) for row in rows]
    return values


def kernels(system):
    cleared = clear(system)
    yield from (Stepping(cleared), Reduced(system), shortest_recurrence(system))
    if system.rows and not cleared.scaling.names:
        yield Stepping(cleared, stride=3)
    if system.rows and limbs.fits(cleared):
        yield limbs.Limbs(cleared)
    if episodic := as_episodic(system):
        yield episodic


def check_every_kernel(system, n):
    expected, found = expected_terms(system, n), terms(system, n)
    assert list(map(fraction, found)) == expected
    assert term(system, n) == found[n]
    names = set()
    for kernel in kernels(system):
        names.add(type(kernel).__name__)
        assert kernel.terms(n) == found, kernel
        for k in {0, 1, 3, n - 1, n}:
            assert kernel.term(k) == found[k], (kernel, k)
    return names


ENTRIES = {
    "signs": lambda rng: rng.choice([-1, 1]),
    "fractions": lambda rng: Fraction(rng.randint(-9, 9), rng.choice([1, 2, 3, 4, 10])),
    "near the limb bound": lambda rng: rng.randint(-(2**27), 2**27),
    "huge": lambda rng: Fraction(rng.randint(-(10**40), 10**40), rng.choice([1, 7**30, 2**64])),
    "parameters": lambda rng: rng.choice([p, 1 - p, p * p / q, (1 - p) / (1 - q), -q, HALF, fmpq(-3), 1 / (p + q)]),
}


def random_system(rng, entry, size, shape):
    def row(i):
        if shape == "episodic":
            return [
                entry(rng) if j > i and rng.random() < 0.6 else int(j == i and rng.random() < 0.4) for j in range(size)
            ]
        allowed = range(i, size) if shape == "triangular" else range(size)
        return [entry(rng) if j in allowed and rng.random() < 0.5 else 0 for j in range(size)]

    ends = [[entry(rng) if rng.random() < 0.7 else 0 for _ in range(size)] for _ in range(2)]
    return system_of(ends[0], [row(i) for i in range(size)], ends[1])


def test_polynomials_meet_in_the_middle_by_packing(monkeypatch):
    monkeypatch.setattr(stepping, "_PRODUCTS_FOR_EACH_SLOT", 0)
    check_every_kernel(system_of([1, q], [[p * p / q, 1 - p], [-q * q * q, 3 * p * q - 2]], [p, 0]), 6)


@pytest.mark.parametrize("shape", ["any", "triangular", "episodic"])
@pytest.mark.parametrize("kind", ENTRIES)
def test_kernels_agree_with_plain_stepping(kind, shape):
    rng, used = random.Random(f"{kind} {shape}"), set()
    largest, longest, count = (3, 7, 3) if kind == "parameters" else (7, 24, 4)
    for _ in range(count):
        system = random_system(rng, ENTRIES[kind], rng.randint(1, largest), shape)
        used |= check_every_kernel(system, rng.randint(4, longest))
    assert "Limbs" in used or kind in ("huge", "parameters")
    assert "Episodic" in used or shape != "episodic"


def test_a_factor_that_only_some_nodes_need_is_multiplied_in_once():
    check_every_kernel(system_of([1], [[p / (1 - q), 1, 0], [0, p, 1 - p], [0, HALF, -p]], [1, 2, 3]), 9)


@pytest.mark.parametrize("most", [0, 100])
def test_the_halves_meet_in_many_rows_of_full_limbs(monkeypatch, most):
    monkeypatch.setattr(limbs, "_MOST_LIMBS_IN_NUMPY", most)
    full, size = 2**95 - 1, 2**15 + 5
    system = LinearSystem(ends := tuple((i, fmpq(full)) for i in range(size)), ((),) * size, ends)
    assert limbs.Limbs(clear(system)).term(0) == size * full**2


def test_large_sparse_system():
    rng = random.Random(1)
    rows = [{rng.randrange(80): rng.randint(-5, 5) for _ in range(3)} for _ in range(80)]
    assert "Limbs" in check_every_kernel(system_of([1] * 80, rows, [1, -2, 3]), 25)


@pytest.mark.parametrize("n", [19, 29, 30, 31, 75])
def test_weight_that_spreads_slowly(n):
    rows = [{i: -7, min(i + 1, 30): 100 + i, max(i - 1, 0): 31} for i in range(31)]
    assert "Limbs" in check_every_kernel(system_of([1], rows, {30: 1, 15: -1}), n)


@pytest.mark.parametrize("norm", [2**30, 2**15, 2**15 + 1, 2**10, 2**10 + 1, 4])
@pytest.mark.parametrize("signs", [(1, 1), (-1, -1), (1, -1)])
@pytest.mark.parametrize("first", [2**256 - 1, -(2**255)])
def test_limbs_at_their_overflow_bound(norm, signs, first):
    a, b = signs[0] * (norm // 2), signs[1] * (norm - norm // 2)
    assert "Limbs" in check_every_kernel(system_of([first, first], [[a, b], [b, a]], [first, signs[1] * first]), 41)


@pytest.mark.parametrize("matrix", [[[2**30, 1], [0, 1]], [[2**30, 0], [1, 1]]])
def test_limbs_refuse_a_row_or_column_past_the_bound(matrix):
    system = system_of([1, 1], matrix, [1, 1])
    assert "Limbs" not in check_every_kernel(system, 9)
    with pytest.raises(OverflowError):
        limbs.Limbs(clear(system)).term(9)


@pytest.mark.parametrize(
    "system",
    [
        system_of([], [], []),
        system_of([1], [[2]], []),
        system_of([], [[p]], [1]),
        system_of([1, 0, 0], [[0, 2, 0], [0, 0, 3], [0, 0, 0]], [0, 0, 1]),
        system_of([1, 0], [[HALF, HALF], [-HALF, -HALF]], [1, 0]),
        system_of([1, -1], [[p, q], [q, p]], [1, 1]),
    ],
)
def test_empty_and_nilpotent_systems(system):
    check_every_kernel(system, 6)
    assert term(system, BILLION) == 0


def test_episodic_system_at_a_billion_steps():
    depth = 300
    rows = [{i + 1: fmpq(i + 1, i + 2)} for i in range(depth)] + [{depth: 1, depth + 1: p / q}, {depth + 1: 1}]
    assert term(system_of([1], rows, {depth + 1: 1}), BILLION) == p / q * fmpq(BILLION - depth, depth + 1)


def test_episodic_system_with_many_parameters():
    names = [variable(f"q{i}") for i in range(30)]
    rows = [{i + 1: 1 / name} for i, name in enumerate(names)] + [{30: 1}]
    value = term(system_of([1], rows, {30: 1}), BILLION)
    assert value.at({f"q{i}": HALF for i in range(30)}) == 2**30


@pytest.mark.parametrize("n", [BILLION, 10**400], ids=["1e9", "1e400"])
@pytest.mark.parametrize("stay", [fmpq(1, 3), p, p / q])
def test_polynomial_sequence_of_a_mixing_chain(stay, n):
    # Each step pays 1 wherever the chain is, and the last node sums the running total.
    rows = [[stay, 1 - stay, 1, 0], [fmpq(2, 7), fmpq(5, 7), 1, 0], [0, 0, 1, 1], [0, 0, 0, 1]]
    assert term(system_of([1], rows, {3: 1}), n) == comb(n, 2)


@pytest.mark.parametrize("weight", [fmpq(2, 3), p / (1 - q)])
def test_periodic_sequence(weight):
    system = system_of([1], [{1: weight}, {2: -1}, {0: 1 / weight}], [1, 1, 1])
    period = [1, weight, -weight, -1, -weight, weight]
    assert [term(system, 6 * BILLION + k) for k in range(6)] == period
    assert terms(system, 1199) == period * 200


def test_a_monomial_stays_small():
    assert term(system_of([1], [[p / q]], [1]), BILLION) == (p / q) ** BILLION


def test_long_horizon_against_a_closed_form():
    system = system_of([1], [[fmpq(3, 4), fmpq(1, 4)], [HALF, HALF]], [1])
    assert term(system, 200_000) == fmpq(2, 3) + fmpq(1, 4) ** 200_000 / 3


@pytest.mark.parametrize("reciprocal", [False, True])
def test_many_parameters_at_a_short_horizon(reciprocal):
    weights = [1 / (1 - variable(f"q{i}")) if reciprocal else 1 - variable(f"q{i}") for i in range(40)]
    system = system_of([1], [{(i + 1) % 40: weight} for i, weight in enumerate(weights)], [1] * 40)
    value = term(system, 9).at({f"q{i}": fmpq(-1) for i in range(40)})
    assert value == (HALF if reciprocal else fmpq(2)) ** 9
    with pytest.raises(LimitError):
        term(system, BILLION)


def ring(size, right):
    return system_of([1], [{(i + 1) % size: right, (i - 1) % size: fmpq(1, 3)} for i in range(size)], [1])


@pytest.mark.parametrize(
    ("function", "system", "n", "message"),
    [
        (term, ring(3, HALF), BILLION, "digits.*shorter horizon"),
        pytest.param(term, ring(3, HALF), 10**400, "digits.*shorter horizon", id="1e400"),
        (term, ring(3000, HALF), 10**6, "shorter horizon"),
        (term, ring(3, p + q + 1), 10**5, r"terms in one polynomial.*--set \(p, q\)"),
        (term, ring(200, p), 10**5, r"--set \(p\)"),
        (terms, ring(3, HALF), 10**6, "memory"),
        (terms, system_of([1], [[1]], [1]), BILLION, "memory"),
    ],
)
def test_limits(function, system, n, message):
    with pytest.raises(LimitError, match=message):
        function(system, n)


def test_negative_steps():
    with pytest.raises(InputError, match="-1"):
        term(ring(3, HALF), -1)


def test_annihilator_is_the_shortest():
    assert annihilator(system_of([1], [[1, 1], [1, 0]], [1])) == [-1, -1, 1]
    assert annihilator(system_of([1], [[p, 1 - p], [q, 1 - q]], [1, 1])) == [-1, 1]
    assert annihilator(system_of([1], [[p, 1 - p], [q, 1 - q]], [1])) == [p - q, q - p - 1, 1]
    assert annihilator(system_of([1], [[0, 3], [0, HALF]], [0, 1])) == [0, -HALF, 1]
    assert annihilator(system_of([], [], [])) == [1]
    assert generating_function(system_of([HALF], [[p / q]], [3])) == ([fmpq(3, 2)], [1, -p / q])


@pytest.mark.parametrize("seed", range(20))
def test_components_and_trim_against_reachability(seed):
    rng, size = random.Random(seed), 12
    rows = [{rng.randrange(size): 1 for _ in range(rng.randint(0, 3))} for _ in range(size)]
    system = system_of([1], rows, {size - 1: 1})
    reach = [{i, *row} for i, row in enumerate(rows)]
    for _ in range(4):
        reach = [set().union(*(reach[j] for j in reached)) for reached in reach]
    parts = components(system)
    assert sorted(parts) == sorted({tuple(sorted(j for j in reach[i] if i in reach[j])) for i in range(size)})
    home = {node: position for position, part in enumerate(parts) for node in part}
    assert all(home[i] <= home[j] for i, row in enumerate(rows) for j in row)
    assert len(trim(system).rows) == sum(size - 1 in reach[i] for i in reach[0])
    assert expected_terms(trim(system), 15) == expected_terms(system, 15)


def test_counts_add_up_along_a_path_and_not_side_by_side():
    system = system_of([1], [{1: 1, 2: 1}, {3: 1}, {3: 1}, {}], [1])
    counts = [{"a": 1}, {"a": 2, "b": 1}, {"a": 1, "b": 3}, {"b": 1}]
    parts = components(system)
    assert most_on_a_path(system, parts, [counts[node] for (node,) in parts]) == {"a": 3, "b": 4}


def test_components_of_a_deep_chain():
    assert components(system_of([1], [{i + 1: 1} for i in range(5000)] + [{}], [1])) == [(i,) for i in range(5001)]


def test_long_loops_report_progress():
    seen = []
    with reporting_to(lambda stages: seen.extend(one.total for one in stages[-1:] if not one.done), seconds_apart=0):
        terms(ring(3, HALF), 20)
    assert 21 in seen


def test_small_systems_import_no_array_library():
    code = (
        "import sys; from flint import fmpq\n"
        "from cisexact.algebra.linear.linear_system import LinearSystem\n"
        "from cisexact.algebra.linear.powers import term, terms\n"
        "row = ((0, fmpq(1, 3)), (1, fmpq(1, 2)))\n"
        "system = LinearSystem(row, (row, row), row)\n"
        "term(system, 100), terms(system, 100)\n"
        "print(sorted({'numpy', 'scipy', 'networkx', 'sympy'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
