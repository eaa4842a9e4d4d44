"""Error rates and power of every p, q, interval and verdict on individual differences.

An oracle rejects at the true null quantile of a test's own p, which it knows from clones in the same kind of study.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from calibration.cohorts import N_CATEGORIES, Person, Population, Setting
from calibration.rates import Rate
from cortiflow.analyses.transport.covariates import relation
from cortiflow.analyses.transport.noise.difference import LEVEL, verdict
from cortiflow.analyses.transport.noise.personal import Personal
from cortiflow.analyses.transport.noise.reference import Reference
from cortiflow.analyses.transport.noise.shares import Shares, SharesOverSubjects, with_contrasts
from cortiflow.analyses.transport.paper.devs import Devs
from cortiflow.array_types import Floats
from cortiflow.stats.significance import false_discovery_rate
from cortiflow.transport import leave_one_out_dev

SETTINGS = (
    Setting("trials, 12 subjects, shared stimuli", 12, 0.45),
    Setting("trials, 3 subjects, own stimuli, unequal noise and data", 3, 0.6, (2, 1, 1), (1, 0.5, 2), False),
    Setting("stories, 4 subjects, smooth and unequal noise", 4, 0.8, (2, 1, 1, 1), continuous=True, smoothness=1),
    Setting("trials, 2 subjects, low rank, unequal noise", 2, 0.5, (1.5, 1), rank=4),
    Setting(
        "stories, 3 subjects against a stored 3, own stimuli",
        6,
        0.7,
        shared_stimuli=False,
        continuous=True,
        stored_group=True,
    ),
)
_CONTRASTS = [([0, 1], [2, 3]), ([4], [5]), ([6], [7])]
_COLUMNS = {"categories": slice(N_CATEGORIES), "category_contrasts": slice(N_CATEGORIES, None)}
"""In the first of each, personal axes make a difference."""
_INTERVALS = {"dev": "transport.dev_low, high", "unit_trace": "transport_details.dev_unit_trace_low, high"}
_ALL = "all those studies"
_NOMINAL = (0.05, 0.01)
_BOOTSTRAPS, _RELIABILITY = 25, 0.9
_CLONES, _PLANTED, _REFITTED = 1800, 300, 120
_QUICK_SHARE = 1 / 18

Found = dict[str, Any]
"""By name, an array whose first axis is the studies."""


def measure(quick: bool) -> Iterator[Rate]:
    """The quick part has too few studies to bound a rate from below, so it pools them and gives upper bounds."""
    share = _QUICK_SHARE if quick else 1
    clones, planted = [], []
    for number, setting in enumerate(SETTINGS):
        population = Population(setting, np.random.default_rng([number, *b"transport"]))
        clones.append(_studies(population, int(share * _CLONES), 0))
        planted.append(_studies(population, int(share * _PLANTED), 1))
    pooled = _ALL, _joined(clones), _joined(planted)
    if quick:
        rates = [*_of_subjects(*pooled), *_p_of_shares(*pooled, "categories")]
        yield from (replace(rate, at_most=True, oracle_power=None) for rate in rates)
        return
    for setting, null, found in zip(SETTINGS, clones, planted, strict=True):
        yield from _of_subjects(setting.name, null, found)
        yield from _p_of_shares(setting.name, null, found, "categories")
    yield _beside_an_unusual_member()
    yield from _p_of_shares(*pooled, "category_contrasts")
    for table in _COLUMNS:
        yield from _q_of_shares(*pooled, table)
    yield from _intervals_over_subjects(clones, planted)
    yield from _jackknife()
    yield from _covariates([found["dev"] for found in clones + planted if found["dev"].shape[1] > 3])


def _studies(population: Population, n_people: int, planted: float) -> Found:
    """As many studies as test that many people in all."""
    size = population.setting.n_subjects
    n_tested = size // 2 if population.setting.stored_group else size
    found = [
        _study(population, [population.person(number, planted) for number in range(size)])
        for _ in range(n_people // n_tested)
    ]
    return {name: np.array([study[name] for study in found]) for name in found[0]}


def _study(population: Population, people: list[Person]) -> Found:
    """What the stages `networks`, `transport` and `cohort` do."""
    stored = population.setting.stored_group
    members, subjects = (people[: len(people) // 2], people[len(people) // 2 :]) if stored else (people, people)
    reference = Reference.of(
        lambda n_draws: (replace(one.signal, errors=one.signal.errors[:n_draws]) for one in members), population.basis
    )
    found: Found = defaultdict(list)
    over_subjects = SharesOverSubjects(N_CATEGORIES + len(_CONTRASTS))
    for number, person in enumerate(subjects):
        member = None if stored else number
        difference = reference.against(person.signal, member)
        assert difference is not None
        personal = Personal(person.weights, person.moments[0], population.basis, difference)
        strength = reference.relative_strength(person.signal, member)
        found["p"].append(difference.p)
        found["axis_p"].append(difference.axes_p[0])
        found["verdict"].append(verdict(difference, strength))
        could_be = len(difference.axes_beyond_noise) > 0
        found["reliable"].append(could_be and personal.axes(_BOOTSTRAPS, _RELIABILITY, population.rng).reliable[0])
        shares = personal.shares(population.categories(person), N_CATEGORIES)
        values = with_contrasts(np.vstack([shares.even, shares.departures]), _CONTRASTS)
        over_subjects.add(Shares(values[0], values[1:], shares.uncertainty))
    shares_found = {f"shares_{name}": values for name, values in vars(over_subjects.test()).items()}
    return {**found, **shares_found, "dev": leave_one_out_dev((one.moments[0] for one in people), device="cpu")}


def _joined(settings: list[Found]) -> Found:
    """Subjects of different studies go in one row."""
    return {
        name: np.concatenate([found[name] if name.startswith("shares") else found[name].ravel() for found in settings])
        for name in settings[0]
    }


def _of_p(result: str, data: str, null: Floats, planted: Floats) -> Rate:
    null, planted = null[np.isfinite(null)], planted[np.isfinite(planted)]
    errors = {nominal: float(np.mean(null <= nominal)) for nominal in _NOMINAL}
    return Rate(result, data, null.size, errors, float(np.mean(planted <= 0.05)), _oracle(null, planted, 0.05))


def _oracle(null: Floats, planted: Floats, nominal: float) -> float:
    return float(np.mean(planted <= np.nanquantile(null, nominal, method="lower")))


def _of_subjects(data: str, clones: Found, planted: Found) -> Iterator[Rate]:
    yield _of_p("transport_details.p", data, clones["p"], planted["p"])
    yield _of_p("personal_axes.p", data, clones["axis_p"], planted["axis_p"])
    for result, p, null, found in (
        ("transport.verdict", "p", clones["verdict"] == "unusual", planted["verdict"] == "unusual"),
        ("personal_axes.reliable", "axis_p", clones["reliable"], planted["reliable"]),
    ):
        oracle = _oracle(clones[p], planted[p], LEVEL)
        yield Rate(result, data, null.size, {LEVEL: float(null.mean())}, float(found.mean()), oracle, at_most=True)


def _p_of_shares(data: str, clones: Found, planted: Found, table: str) -> Iterator[Rate]:
    for name in ("p", "p_across_subjects"):
        null, found = (studies[f"shares_{name}"][:, _COLUMNS[table]] for studies in (clones, planted))
        yield _of_p(f"{table}.{name}", data, null, found[:, 0])


def _q_of_shares(data: str, clones: Found, planted: Found, table: str) -> Iterator[Rate]:
    """Among clones, a study errs if it discovers anything."""
    for ending in ("", "_across_subjects"):
        null, found = (studies[f"shares_p{ending}"][:, _COLUMNS[table]] for studies in (clones, planted))
        null_q, found_q = (np.apply_along_axis(false_discovery_rate, 1, p) for p in (null, found))
        errors = {nominal: float((null_q <= nominal).any(1).mean()) for nominal in _NOMINAL}
        power = float(np.mean(found_q[:, 0] <= 0.05))
        oracle = _oracle(np.nanmin(null_q, axis=1), found_q[:, 0], 0.05)
        yield Rate(f"{table}.q{ending}", data, len(null), errors, power, oracle, at_most=True)


def _intervals_over_subjects(clones: list[Found], planted: list[Found]) -> Iterator[Rate]:
    """The truth is the mean over all the studies of a setting."""
    for data, settings in (("clones", clones), ("people with axes of their own", planted)):
        truths = [found["shares_mean"].mean(0) for found in settings]
        pairs = zip(settings, truths, strict=True)
        missed = np.vstack([(truth < found["shares_low"]) | (truth > found["shares_high"]) for found, truth in pairs])
        for table, columns in _COLUMNS.items():
            own = missed[:, columns]
            yield Rate(f"{table}.low, high", data, own.size, {0.05: float(own.mean())})


def _beside_an_unusual_member() -> Rate:
    population = Population(replace(SETTINGS[0], n_subjects=4), np.random.default_rng([*b"beside"]))
    verdicts = []
    for _ in range(_PLANTED // 2):
        people = [population.person(number, planted=3 * (number == 0)) for number in range(4)]
        verdicts.append(_study(population, people)["verdict"])
    unusual = np.array(verdicts) == "unusual"
    errors = {LEVEL: float(unusual[:, 1:].mean())}
    data = "trials, 3 clones and one unusual subject"
    return Rate("transport.verdict", data, unusual[:, 1:].size, errors, float(unusual[:, 0].mean()), at_most=True)


def _jackknife() -> Iterator[Rate]:
    """The truth is the mean dEV of one kind of subject, over stimuli and noise, against a group with other tuning."""
    missed = defaultdict(list)
    for number, setting in enumerate(SETTINGS):
        population = Population(replace(setting, shared_stimuli=False), np.random.default_rng([number, *b"jackknife"]))
        group = population.person(1, planted=3, refits=True).moments[:3]
        for kind in (0, 1):
            people = (population.person(kind, refits=True) for _ in range(_REFITTED))
            devs = [Devs.of(person.moments[:3], group, person.moments[3:]) for person in people]
            for name in _INTERVALS:
                values = np.array([getattr(one.whole, name) for one in devs])
                margins = np.array([getattr(one.margin, name) for one in devs])
                missed[name].append(np.abs(values - values.mean()) > margins)
    for name, result in _INTERVALS.items():
        yield Rate(
            result, "those subjects, with new stimuli", np.size(missed[name]), {0.05: float(np.mean(missed[name]))}
        )


def _covariates(settings: list[Floats]) -> Iterator[Rate]:
    """Against the dEVs of each study, covariates that have nothing to do with them."""
    rng = np.random.default_rng([*b"covariates"])
    studies = [devs for found in settings for devs in found for _ in range(3)]
    kinds: dict[str, Callable[[int], Any]] = {
        "numbers": lambda n: rng.normal(size=n),
        "skewed numbers": lambda n: rng.exponential(size=n),
        "two levels": lambda n: rng.permutation(np.resize(["left", "right"], n)),
    }
    p = np.array([[relation(devs, draw(len(devs)))["p"] for draw in kinds.values()] for devs in studies])
    # Four subjects can be split in two in only three ways, so no test of levels can have an exact rate for them.
    fewest = np.array([4, 4, 6])
    sizes = np.array([len(devs) for devs in studies])
    for data, of_all, least in zip(kinds, p.T, fewest, strict=True):
        own = of_all[sizes >= least]
        errors = {nominal: float(np.mean(own <= nominal)) for nominal in _NOMINAL}
        yield Rate("covariates.p", f"{data}, {least} to {sizes.max()} subjects", len(own), errors)
    least_q = np.array([false_discovery_rate(own).min() for own in p])
    errors = {nominal: float(np.mean(least_q <= nominal)) for nominal in _NOMINAL}
    yield Rate("covariates.q", "those three", len(p), errors, at_most=True)
