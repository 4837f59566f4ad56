"""Statistics and episodes as keys: each way to write one statistic gives the answer of plain enumeration."""

from collections import Counter, defaultdict, deque, namedtuple
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache, partial
from itertools import pairwise
from math import inf, prod
from types import SimpleNamespace

import numpy as np
import pytest
import sympy

import cisexact as cx
from cisexact.caching import cached_property

P, HORIZON = sympy.Symbol("p"), 3
BEHAVIOR = {"s": {"a": Fraction(1, 3), "b": Fraction(2, 3)}, "u": {"a": Fraction(1, 2), "b": Fraction(1, 2)}}
ENGINES = pytest.mark.parametrize("engine", ["auto", "paths"])


def rows(stay=Fraction(1, 4)):
    return [
        ("s", "a", "u", 1 - stay, 1),
        ("s", "a", "s", stay, 1),
        ("s", "b", "s", 1, 0),
        ("u", "a", "s", 1, 0),
        ("u", "b", "end", Fraction(1, 4), 4),
        ("u", "b", "u", Fraction(3, 4), 4),
    ]


def model(*stay):
    keys = "state", "action", "next", "probability", "reward"
    return cx.load(
        {
            "horizon": HORIZON,
            "start": "s",
            "terminal": ["end"],
            "transitions": [dict(zip(keys, row, strict=True)) for row in rows(*stay)],
            "parameters": {"p": {"range": "(0, 1)", "default": "3/5"}},
            "target": {"*": {"a": "p", "b": "1 - p"}},
            "behavior": BEHAVIOR,
        }
    )


def paths(steps, state="s"):
    """Each path as its steps (action, next state, probability, ratio, reward), padded after the end."""
    if state == "end" or not steps:
        return [[(None, state, 1, 1, 0)] * steps]
    return [
        [(a, following, chance * BEHAVIOR[s][a], (P if a == "a" else 1 - P) / BEHAVIOR[s][a], reward), *rest]
        for s, a, following, chance, reward in rows()
        if s == state
        for rest in paths(steps - 1, following)
    ]


def conditional_mean(statistic, *, per_step=False, slope=False):
    mean = 0
    for t in range(1, HORIZON + 1) if per_step else [HORIZON]:
        sums = defaultdict(lambda: [0, 0, 0])
        for path in paths(t):
            _, _, chances, ratios, rewards = zip(*path, strict=True)
            for i, x in enumerate((1, prod(ratios), rewards[-1] if per_step else sum(rewards))):
                sums[statistic(path)][i] += prod(chances) * x
        mean += sum(ratio * reward / mass for mass, ratio, reward in sums.values())
    return (mean.diff(P) if slope else mean).subs(P, sympy.Rational(3, 5))


@pytest.mark.parametrize("slope", [False, True])
@pytest.mark.parametrize("per_step", [False, True])
@pytest.mark.parametrize(
    ("field", "statistic"), [("last_state", lambda path: path[-1][1]), ("truncated", lambda path: path[-1][1] == "end")]
)
def test_an_episode_ends_where_its_steps_do_in_a_prefix_and_in_a_gradient(field, statistic, per_step, slope):
    estimator = (cx.extended_conditional_is if per_step else cx.conditional_is)(lambda one: getattr(one, field))
    found = cx.moments(model(), cx.gradient(estimator, "p") if slope else estimator).mean
    assert found == conditional_mean(statistic, per_step=per_step, slope=slope)


class Box:
    def __init__(self, content):
        self.content = content

    @cached_property
    def following(self):
        return self.content + 1


@dataclass(frozen=True, slots=True)
class Slot:
    content: object


@ENGINES
@pytest.mark.parametrize("holder", [Box, Slot])
def test_a_summary_may_keep_a_step_and_read_it_later(holder, engine):
    last = cx.Statistic(None, lambda _, step: holder(step), lambda kept: kept.content.next_state)
    assert cx.moments(model(), cx.conditional_is(last), engine=engine).mean == conditional_mean(lambda x: x[-1][1])


@pytest.mark.parametrize(
    "keep",
    [
        lambda step: lambda: step.next_state,
        lambda step: lambda kept=step: kept.next_state,
        lambda step: partial(getattr, step, "next_state"),
    ],
)
def test_a_function_may_keep_the_step_too(keep):
    last = cx.Statistic(None, lambda _, step: keep(step), lambda read: read())
    assert cx.moments(model(), cx.conditional_is(last)).mean == conditional_mean(lambda x: x[-1][1])


class Wrapped(Box):
    def __eq__(self, other):
        return self.content == other.content

    def __hash__(self):
        return hash(self.content)


def last_step(path):
    """The time and the state that it leaves, beside the rest."""
    t = sum(step[0] is not None for step in path)
    return t, path[t - 2][1] if t > 1 else "s", path[t - 1][:2]


def assert_conditions_on(written, meant, engine, *, per_step=False):
    estimator = (cx.extended_conditional_is if per_step else cx.conditional_is)(written)
    for one, slope in ((estimator, False), (cx.gradient(estimator, "p"), True)):
        assert cx.moments(model(), one, engine=engine).mean == conditional_mean(meant, per_step=per_step, slope=slope)


@ENGINES
@pytest.mark.parametrize("per_step", [False, True])
@pytest.mark.parametrize(
    ("update", "meant"),
    [
        (lambda steps, step: (*steps, step), tuple),
        (lambda first, step: first or step, lambda path: path[0]),
        *((lambda _, step, wrap=wrap: wrap(step), last_step) for wrap in (lambda x: x, Slot, Wrapped)),
    ],
)
def test_a_step_in_a_value_is_known_by_its_fields(update, meant, per_step, engine):
    assert_conditions_on(cx.Statistic((), update), meant, engine, per_step=per_step)


@ENGINES
def test_a_factor_may_read_a_step_and_keep_a_cache(engine):
    last = cx.Statistic(None, lambda kept, step: step if step.t <= 2 else kept)
    factor = cache(lambda step: step.marginal_ratio)
    for stay in (Fraction(1, 4), Fraction(1, 2)):
        found = cx.moments(model(stay), cx.Estimator("second", scaled=cx.Scaled(last, factor)), engine=engine)
        plain = cx.moments(model(stay), lambda one: one.marginal_ratios[1] * one.discounted_return)
        assert (found.mean, found.variance) == (plain.mean, plain.variance)


def test_steps_that_differ_only_in_a_formula_are_a_condition_of_the_result():
    rows = [{"state": "s", "action": "a", "next": "s", "probability": "1/2", "reward": x} for x in ("r", 1)]
    fields = {"start": "s", "horizon": 1, "target": "uniform", "behavior": "uniform", "parameters": {"r": "(0, 2)"}}
    last = cx.conditional_is(cx.Statistic(None, lambda _, step: step))
    assert cx.moments(fields | {"transitions": rows}, last).valid_where


def _set(box, step):
    box.content += step.action == "a"
    return box


def _append(summary, step):
    summary[0].content.append(step.action)
    return summary


def _count(counts, step):
    counts[0] += step.action == "a"
    return counts


def _grow(node, step):
    return node.content.setdefault(step.action, Box({}))


def _number(summary, step):
    """Histories are numbered in a table that they share, and their steps are counted."""
    summary.count += 1
    summary.number = summary.table.setdefault((summary.number, step.action), len(summary.table) + 1)
    return summary


@dataclass(unsafe_hash=True)
class Numbered:
    count: int = 0
    number: int = 0
    table: dict = field(default_factory=dict, compare=False)


@dataclass(unsafe_hash=True, slots=True)
class Cell:
    content: int


@dataclass(frozen=True)
class Held:
    content: object = field(hash=False)


def count_of_a(path):
    return sum(step[0] == "a" for step in path)


@ENGINES
@pytest.mark.parametrize(
    ("start", "update", "value"),
    [
        (lambda: Cell(0), _set, None),
        (lambda: Wrapped(0), _set, None),
        (lambda: (Held([]),), _append, lambda kept: kept[0].content.count("a")),
        (lambda: Held(Counter()), lambda x, step: Held(_count(x.content, step)), lambda x: x.content[0]),
        (
            lambda: Held({0}),
            lambda x, step: x.content.add(step.t * (step.action == "a")) or x,
            lambda x: len(x.content),
        ),
    ],
)
def test_each_history_has_its_own_copy_of_what_an_update_changes(start, update, value, engine):
    assert_conditions_on(statistic := cx.Statistic(start(), update, value), count_of_a, engine)
    assert statistic.start == start()


@dataclass(unsafe_hash=True)
class Tally:
    counts: Counter = field(default_factory=Counter, hash=False)
    steps: int = 0


def _tally(tally, step):
    tally.counts[step.action] += 1
    tally.steps += step.action is not None
    return tally


def _earn(held, step):
    held.content[step.action] += step.reward
    return held


def _earned(path):
    return frozenset((a, sum(step[4] for step in path if step[0] == a)) for a, *_ in path if a)


@dataclass(frozen=True)
class Summed:
    rewards: list = field(hash=False)
    latest: object = 0

    @cached_property
    def total(self):
        return sum(self.rewards)


@ENGINES
@pytest.mark.parametrize(
    ("start", "update", "value", "meant"),
    [
        (Tally, _tally, lambda x: x.counts["a"], count_of_a),
        (Tally, _tally, lambda x: next(iter(x.counts)), lambda path: path[0][0]),
        (lambda: Held(Counter()), _earn, lambda x: frozenset(x.content.items()), _earned),
        (
            lambda: Held(SimpleNamespace(content=0)),
            lambda x, step: Held(_set(x.content, step)),
            lambda x: x.content.content,
            count_of_a,
        ),
        (
            lambda: Summed([]),
            lambda x, step: x.rewards.append(step.reward) or Summed(x.rewards, x.total),
            lambda x: x.latest,
            lambda path: sum(step[4] for step in path),
        ),
    ],
)
def test_nothing_of_one_history_is_left_for_the_next(start, update, value, meant, engine):
    assert_conditions_on(cx.Statistic(start(), update, value), meant, engine)


@dataclass(unsafe_hash=True)
class Switches:
    count: int = 0
    last: object = field(default=None, compare=False)


def test_enumerated_episodes_do_not_share_an_attribute_that_equality_leaves_out():
    def update(one, step):
        one.count, one.last = one.count + (one.last not in (None, step.action)), step.action
        return one

    found = cx.moments(model(), cx.conditional_is(cx.Statistic(Switches(), update)), engine="paths").mean
    assert found == conditional_mean(lambda x: sum(b[0] not in (None, a[0]) for a, b in pairwise(x)))


@ENGINES
def test_a_table_stays_shared_beside_an_object_that_is_compared_by_identity(engine):
    def update(summary, step):
        memo, settings = summary
        return replace(memo, count=memo.known.setdefault((memo.count, step.action), len(memo.known) + 1)), settings

    numbered = cx.Statistic((Memo(0, {}), Box(2)), update)
    assert_conditions_on(numbered, lambda path: tuple(step[0] for step in path), engine)


class Window(deque):
    content = 0

    def __hash__(self):
        return hash(tuple(self))


@ENGINES
def test_a_refusal_leaves_the_start_as_it_was(engine):
    window, counts = Window(), np.zeros(1, int)
    for start, update in (
        (window, lambda x, step: x.append(step.action) or _set(x, step)),
        (Held(counts), lambda x, step: Held(_count(x.content, step))),
        (Held(sympy.zeros(1)), lambda x, step: x.content.fill(step.t) or x),
    ):
        with pytest.raises(cx.InputError, match="in place"):
            cx.moments(model(), cx.conditional_is(cx.Statistic(start, update, lambda _: 0)), engine=engine)
    assert not window and not vars(window) and not counts.any()


@ENGINES
def test_a_copy_keeps_the_objects_that_did_not_change(engine):
    mark = Slot((7,))

    def update(summary, step):
        return _set(summary[0], step) if summary[1] is mark else summary[0], summary[1]

    assert_conditions_on(cx.Statistic((Cell(0), mark), update), count_of_a, engine)


@pytest.mark.parametrize(
    ("new", "update", "value"),
    [
        (lambda: Box(0), _set, lambda box: box.content),
        (lambda: np.zeros(1, int), _count, lambda counts: int(counts[0])),
        (lambda: [0], _count, tuple),
    ],
)
def test_an_enumerated_episode_may_change_what_it_made(new, update, value):
    def mean(first):
        count = cx.Statistic(None, lambda kept, step: update(first() if kept is None else kept, step), value)
        return cx.moments(model(), cx.conditional_is(count), engine="paths").mean

    assert mean(new) == conditional_mean(count_of_a)
    if not isinstance(new(), list):
        with pytest.raises(cx.InputError, match="in place"):
            mean(cache(new))


@ENGINES
@pytest.mark.parametrize(
    ("start", "update"),
    [
        (lambda: Box(0), _set),
        (lambda: (Box([]),), _append),
        (lambda: np.zeros(1, int), _count),
        (lambda: Box({}), _grow),
        (lambda: Box(0), lambda box, _: setattr(box, "seen", True) or box),
        (Numbered, _number),
        (lambda: (Held(log := []), lambda: log), _append),
        (lambda: (Held(log := []), log.append), _append),
    ],
)
def test_a_change_that_may_be_meant_for_all_histories_is_refused(start, update, engine):
    with pytest.raises(cx.InputError, match="in place"):
        cx.moments(model(), cx.conditional_is(cx.Statistic(start(), update, lambda _: 0)), engine=engine)


def _see(box, step):
    box.content.add(step.action)
    return box


@ENGINES
@pytest.mark.parametrize(("update", "reason"), [(_see, "in place"), (lambda *x: _see(*x).missing, "AttributeError")])
def test_a_second_try_does_not_hide_a_change(update, reason, engine):
    seen = cx.Statistic(Box(set()), update, lambda box: frozenset(box.content))
    with pytest.raises(cx.InputError, match=reason):
        cx.moments(model().free("p"), cx.conditional_is(seen), engine=engine)
    assert not seen.start.content


@ENGINES
def test_a_summary_may_cache_a_property(engine):
    count = cx.Statistic(
        Box(0), lambda box, step: Box(box.following) if step.action == "a" else box, lambda box: box.content
    )
    expected = conditional_mean(lambda path: sum(step[0] == "a" for step in path))
    assert cx.moments(model(), cx.conditional_is(count), engine=engine).mean == expected


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: (1, x), lambda x: frozenset([x]), Slot])
@pytest.mark.parametrize("pair", [(False, 0), (namedtuple("Won", "count")(1), namedtuple("Lost", "count")(1))])
def test_summaries_that_are_equal_by_accident_stay_apart(pair, wrap):
    yes, no = map(wrap, pair)

    def update(first, step):
        return first if step.t > 1 else yes if step.action == "a" else no

    conditional = cx.conditional_is(cx.Statistic(None, update, lambda first: repr(first) == repr(yes)))
    for estimator, slope in ((conditional, False), (cx.gradient(conditional, "p"), True)):
        assert cx.moments(model(), estimator).mean == conditional_mean(lambda path: path[0][0], slope=slope)
    scaled = cx.Estimator(
        "masked", scaled=cx.Scaled(cx.Statistic(None, update), lambda first: int(repr(first) == repr(yes)))
    )
    kept = (list(zip(*path, strict=True)) for path in paths(HORIZON) if path[0][0] == "a")
    assert cx.moments(model(), scaled).mean == sum(prod(chances) * sum(rewards) for _, _, chances, _, rewards in kept)


@pytest.mark.parametrize("wrap", [lambda x: x, lambda x: (1, frozenset([x])), Slot])
def test_equal_fractions_of_two_libraries_are_one_class(wrap):
    def half(episode):
        return wrap(sympy.Rational(1, 2) if episode.actions[0] == "a" else Fraction(1, 2))

    assert cx.moments(model(), cx.conditional_is(half)).mean == conditional_mean(lambda _: 0)
    assert cx.moments(model(), cx.gradient(cx.conditional_is(half), "p")).mean == 0


@ENGINES
@pytest.mark.parametrize("tenth", [0.1, sympy.Float(0.1)])
def test_a_float_inside_a_dataclass_is_refused(tenth, engine):
    total = cx.Statistic(Slot(0), lambda one, _: Slot(one.content + tenth))
    with pytest.raises(cx.InputError, match="holds the float"):
        cx.moments(model(), cx.conditional_is(total), engine=engine)


@ENGINES
@pytest.mark.parametrize("tag", [0.25, (1, 0.25)])
def test_a_float_that_is_one_object_in_every_value_is_only_a_tag(tag, engine):
    running = cx.Statistic(Setting(0, tag), lambda x, step: replace(x, count=x.count + (step.action == "a")))
    for statistic in (running, lambda episode: Setting(episode.actions.count("a"), tag)):
        assert_conditions_on(statistic, count_of_a, engine)


def test_a_float_that_is_only_a_tag_is_one_in_an_audit_too():
    batch = cx.Batch(lambda e: Setting(e.discounted_return, 0.25), lambda sample: sum(x.count * n for x, n in sample))
    reference = cx.Estimator("b", batch=batch)
    assert cx.audit(lambda e: e.discounted_return, "counterexample-a", reference=reference).matches
    assert not cx.audit(lambda e: e.discounted_return + 1, "counterexample-a", reference=reference).matches


@pytest.mark.parametrize(
    "width",
    [
        lambda count: 1e20 + count,
        cache(lambda count: 1e20 + count),
        lambda count: 0.25 if count == 3 else Fraction(1, 4),
        lambda count: Fraction(1, 4) if count == 3 else 0.25,
        lambda count: 0.25 if count else Setting.width,
    ],
)
def test_a_float_that_could_split_or_merge_classes_is_refused(width):
    with pytest.raises(cx.InputError, match="holds the float"):
        cx.moments(model(), cx.conditional_is(lambda episode: Setting(0, width(episode.actions.count("a")))))


@dataclass(frozen=True, eq=False)
class Node:
    label: object


class Pair(tuple):
    def __new__(cls, first, second):
        return super().__new__(cls, (first, second))


@dataclass(frozen=True)
class Setting:
    count: object
    width: float = 0.1


NODES = Node(sympy.Rational(1, 2)), Node(0.1)


@pytest.mark.parametrize(
    "wrap", [NODES.__getitem__, lambda x: Pair(sympy.Rational(int(x), 3), 1), Setting, lambda x: Slot(inf if x else 0)]
)
def test_a_value_is_compared_as_its_class_says(wrap):
    assert_conditions_on(lambda episode: wrap(episode.actions[0] == "a"), lambda path: path[0][0], "auto")


@pytest.mark.parametrize("slope", [False, True])
def test_an_episode_that_was_cut_by_hand_is_known_by_its_steps(slope):
    def head(episode):
        names = "states", "actions", "rewards", "next_states", "target_probabilities", "behavior_probabilities"
        return replace(episode, **{name: getattr(episode, name)[:1] for name in names})

    estimator = cx.conditional_is(head)
    found = cx.moments(model(), cx.gradient(estimator, "p") if slope else estimator).mean
    assert found == conditional_mean(lambda path: path[0][:2], slope=slope)


@dataclass(frozen=True)
class Memo:
    count: int
    known: dict = field(compare=False)


@dataclass
class Log:
    actions: list

    def __eq__(self, other):
        return self.actions == other.actions

    def __hash__(self):
        return 0


@ENGINES
def test_histories_share_only_what_equality_leaves_out(engine):
    def update(memo, step):
        return Memo(memo.known.setdefault((memo.count, step.action), memo.count + (step.action == "a")), memo.known)

    found = cx.moments(model(), cx.conditional_is(cx.Statistic(Memo(0, {}), update)), engine=engine).mean
    assert found == conditional_mean(lambda path: sum(step[0] == "a" for step in path))
    logging = cx.Statistic(Log([]), lambda log, step: log.actions.append(step.action) or Log(log.actions))
    assert_conditions_on(logging, lambda path: tuple(step[0] for step in path if step[0]), engine)


@dataclass
class Labelled:
    ratio: object
    label: str

    def __eq__(self, other):
        return self.ratio == other.ratio

    def __hash__(self):
        return hash(self.ratio)


def test_classes_meet_where_their_own_equality_says():
    # At p = 1/3 both first ratios are 1, so there is one class, whatever the labels are.
    first = cx.conditional_is(lambda episode: Labelled(episode.ratios[0], episode.actions[0]))
    assert "distinct values of the statistic stay distinct" in cx.moments(model().free("p"), first).valid_where


def test_a_formula_in_a_slot_is_a_condition_of_the_result():
    last = cx.conditional_is(cx.Statistic(Slot(1), lambda _, step: Slot(step.ratio)))
    assert "distinct values of the statistic stay distinct" in cx.moments(model().free("p"), last).valid_where


def test_a_cache_does_not_carry_marginal_ratios_to_another_model():
    @cache
    def marginal(episode):
        return sum(w * reward for w, reward in zip(episode.marginal_ratios, episode.rewards, strict=True))

    for stay in (Fraction(1, 4), Fraction(1, 2)):
        assert cx.moments(model(stay), marginal).bias == 0


def test_a_prepared_estimator_keeps_the_policy_that_was_stated():
    plain = cx.Estimator("plain", lambda episode: episode.discounted_return)
    assert cx.moments(model(), cx.Estimator("on", policy="target", prepare=lambda *_: plain)).bias == 0


def test_a_prepared_gradient_must_say_that_it_is_one():
    def prepare(*_):
        return cx.gradient("PDIS", "p")

    assert cx.moments(model(), cx.Estimator("slope", prepare=prepare, derivative="p")).bias == 0
    with pytest.raises(cx.InputError, match="derivative='p'"):
        cx.moments(model(), cx.Estimator("slope", prepare=prepare))


def test_the_names_of_registers_do_not_meet_in_a_gradient():
    def update(x, step):
        return {1: x[1] * step.ratio, "1": x["1"] + x[1] * step.ratio * step.reward}

    estimator = cx.Estimator("mine", recurrence=cx.Recurrence({1: 1, "1": 0}, update, "1"))
    assert cx.moments(model(), cx.gradient(estimator, "p")).bias == 0


def test_comparing_a_register_that_was_multiplied_by_zero_is_refused():
    recurrence = cx.Recurrence({"total": 0}, lambda x, _: {"total": max(0 * x["total"], 2)}, "total")
    with pytest.raises(cx.InputError, match="registers can only be added"):
        cx.moments(model(), cx.Estimator("mine", recurrence=recurrence))


@pytest.mark.parametrize("form", ["recurrence", "scaled", "batch", "conditioning"])
def test_a_function_in_place_of_a_form_is_refused(form):
    with pytest.raises(cx.InputError, match=f"expected a {form.title()}"):
        cx.Estimator("mine", **{form: lambda _: 0})
