"""Today's state of the normal, from that of earlier releases. Neither of them stored its seed.

Format 2 had one skeleton, shifted by each of some modes, and four channels. Format 1 had only its
classifier. The channels that they lacked have no limits until a rebaseline.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from stream_skel.pipeline import stage
from stream_skel.pipeline.normal import learning
from stream_skel.pipeline.normal.block import Block
from stream_skel.pipeline.normal.fitting import floors_of
from stream_skel.pipeline.normal.layout import SENSOR, Bank
from stream_skel.pipeline.normal.teaching import Lesson, teach
from stream_skel.pipeline.normal.tuning import (
    CHANNELS,
    OF_JUMP,
    OF_LEVEL,
    OF_NOISE,
    OF_READING,
    OF_RELATION,
    OF_SPIKE,
    RECENT,
    TUNING,
)
from stream_skel.pipeline.normal.unexplained import Unexplained
from stream_skel.pipeline.normal.words import Context
from stream_skel.pipeline.settings import Settings
from stream_skel.pipeline.trends import Trends
from stream_skel.pipeline.warmup import Warmup
from stream_skel.readings import NO_TIME, Batch
from stream_skel.storage import Document


def _record(fields: str) -> np.dtype:
    return np.dtype([(name, np.float64) for name in fields.split()])


# Format 2's records, whose fields were stored by position.
_SENSOR = _record("""
    centre scale spread low high softness step gap stretch reach related wanders readings started
    age placed overdue doubt residual error suspicion residual_1 residual_2 level_1 level_2 step_1
    step_2 baseline averaged overshoot leeway before_jump drift held astray departure goes_on
    evidence lasted calm mode last_mode stay trouble since absurd_value ended
""")
_CHANNEL = _record("""
    middle low high resolution margin widest above below allowed_above allowed_below value
    departure least most
""")
_KEPT = "centre scale spread low high gap related wanders readings evidence lasted trouble since"
_OLD_CHANNELS = [OF_JUMP, OF_RELATION, OF_LEVEL, OF_NOISE]
_FOLLOWER_FIELDS = 9

# The rows of format 1's window, and the kind of column that wandered.
_KIND, _GAIN, _JUMP, _LOW, _HIGH, _CENTRE, _SPREAD, _, _OFFSET, _LEVEL = range(10)
_RATE = 2
_KNEE = 2.3  # a Gaussian's, in standard deviations
_PLAIN_LIMIT = 5.0  # deviations; a format-1 classifier called a reading strange well before this


def _block(
    places: np.ndarray,
    sensors: np.ndarray,
    means: np.ndarray,
    covariance: np.ndarray,
    shares: np.ndarray,
) -> Block:
    """Skeletons of one shape around (k, w) means."""
    d, floors = len(places), floors_of(sensors, 0, means.shape[1] - len(places))
    bank = Bank.empty(len(means), len(floors), d)
    bank.means[:], bank.covariances[:, :d, :d] = means, covariance
    bank.skeletons["count"] = np.maximum(shares * sensors["readings"].max(), TUNING.taught_count)
    bank.skeletons["rarity"] = -2 * np.log(np.maximum(shares, 1e-6))
    bank.jitters[:] = sensors["spread"] / sensors["scale"]
    sensors["usual_swing"] = np.inf  # so that no jump's limit is widened
    sensors["pull"], sensors["lowest"], sensors["highest"] = np.inf, -np.inf, np.inf
    return Block(places, sensors, learning.settle(bank, floors), floors, 0)


def _ways(modes: list[Any], d: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The shifts, the flags of context and the shares of the commonest combinations of modes."""
    ways = [(np.zeros(d), np.zeros(0), 1.0)]
    for feature, words, _, shifts, _, _, shares in modes:
        flags = np.eye(len(words))[:, : 0 if feature is None else None]
        ways = [
            (shift + shifts[m], np.r_[flag, flags[m]], share * shares[m])
            for (shift, flag, share), m in itertools.product(ways, range(len(words)))
        ]
        ways = sorted(ways, key=lambda way: -way[2])[: TUNING.most_taught]
    all_shifts, all_flags, all_shares = map(np.array, zip(*ways, strict=True))
    return all_shifts, all_flags, all_shares


def _covariance(weights: np.ndarray, channels: np.ndarray, jitters: np.ndarray) -> np.ndarray:
    """Format 2 kept each row of the precision over its diagonal, and each residual's envelope."""
    relation = channels[:, 1]
    variances = jitters**2 + ((relation["high"] - relation["low"]) / (2 * _KNEE)) ** 2
    precision = weights / np.clip(variances, TUNING.floor**2, 1)[:, None]
    # A sensor that was judged alone has no relations, though others may have leant on it.
    precision = np.sign(precision) * np.sqrt(np.maximum(precision * precision.T, 0))
    values, axes = np.linalg.eigh(precision)
    return np.asarray(axes / np.maximum(values, 1 / len(values)) @ axes.T)


def _units(block: Block) -> np.ndarray:
    """(d, 4) today's unit of each of format 2's channels, in placed values."""
    jitters = block.bank.jitters[0]
    return np.column_stack([jitters, np.sqrt(block.bank.least[0]), np.ones(len(jitters)), jitters])


def _block_of_format_2(state: Document, places: np.ndarray, d: int) -> Block:
    old = state["normal"]["sensors"].view(_SENSOR).reshape(d)[places]
    channels = state["normal"]["channels"].view(_CHANNEL).reshape(d, len(_OLD_CHANNELS))[places]
    sensors = np.zeros(len(places), SENSOR)
    for name in _KEPT.split():
        sensors[name] = old[name]
    sensors["resolution"], sensors["follows"] = channels["resolution"][:, 0], old["related"]
    shifts, flags, shares = _ways(state["modes"], d)
    shifts = shifts[:, places] / old["scale"]
    weights = state["normal"]["weights"][places][:, places % TUNING.block]
    covariance = _covariance(weights, channels, old["spread"] / old["scale"])
    means = np.hstack([shifts + channels["middle"][:, 2], flags])
    sensors["follows"][np.ptp(shifts, axis=0) > 0] = 1
    sensors["low"] += shifts.min(0)
    sensors["high"] += shifts.max(0)
    block = _block(places, sensors, means, covariance, shares)
    channels["middle"][:, 1], offsets = 0, channels["middle"][:, 1].copy()
    for name in ("low", "high", "value"):
        channels[name][:, 1] -= offsets
    for name in ("middle", "low", "high", "resolution", "above", "below", "value"):
        block.channels[name][:, _OLD_CHANNELS] = channels[name] / _units(block)
    new = block.channels
    for side, reach in (("above", shifts.max(0)), ("below", -shifts.min(0))):
        new[side][:, OF_LEVEL] += reach
        new[side][:, OF_SPIKE] = new[side][:, OF_JUMP]
        new[side][:, OF_READING] = new[side][:, OF_RELATION] + _KNEE
    new["low"][:, OF_READING], new["high"][:, OF_READING] = -_KNEE, _KNEE
    # Its noise was that of the values themselves, less their modes.
    new["above"][sensors["follows"] > 0, OF_NOISE] = new["below"][:, OF_NOISE] = np.inf
    return block


def _as_readings(
    sizes: dict[str, Sequence[float]], block: Block, names: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """A departure's two sides as points and offsets of CR. Format 2 did not keep in which mode it
    came, so they stand at each skeleton."""
    offsets = np.zeros((2, len(names), len(CHANNELS)))
    for j, name in enumerate(names):
        if name in sizes:
            own = np.reshape(sizes[name], (2, -1)) * [[-1], [1]] / block.sensors["scale"][j]
            offsets[:, j, _OLD_CHANNELS] = own / _units(block)[j]
            shifts = block.bank.means[:, j] - block.channels["middle"][j, OF_LEVEL]
            offsets[:, j, OF_LEVEL] += (own[:, 2] != 0) * np.array([shifts.min(), shifts.max()])
            furthest = np.abs(own[:, :2]).max(1) * [-1, 1] / _units(block)[j, 1]
            offsets[:, j, OF_READING] = furthest + _KNEE * np.sign(furthest)
    return block.bank.means.repeat(2, axis=0), np.tile(offsets, (len(block.bank.means), 1, 1))


def _lesson(allowance: list[Any], block: Block, names: list[str]) -> Lesson:
    alert, passing, sizes, ignored = allowance
    d, blamed = len(names), [j for j, name in enumerate(names) if name in sizes]
    means, offsets = _as_readings(sizes, block, names)
    offsets = offsets[:, blamed]
    offsets[..., OF_LEVEL] *= block.sensors["scale"][blamed]
    columns = np.hstack([np.tile(means[:, :d] * block.sensors["scale"], 2), means[:, d:]])
    ranges = [(name, low, high) for name, (low, high) in ignored if name in names]
    return Lesson(alert or "", passing, names, [names[j] for j in blamed], columns, offsets, ranges)


def _cr(spells: list[Any], block: Block, names: list[str]) -> Unexplained:
    """Each past spell of trouble as a few readings, so that its alert can still be answered."""
    spells = sorted((spell for spell in spells if spell[0] in names), key=lambda spell: spell[2])
    sensors, each = block.sensors, 2 * len(block.bank.means)
    spells = spells[-((TUNING.cr - 1) // each) :]
    cr = Unexplained.empty(each * len(spells), len(block.floors), len(names))
    for place, (name, _, stop, sizes, absurd) in enumerate(spells):
        rows = slice(each * place, each * (place + 1))
        cr.points[rows], cr.offsets[rows] = _as_readings({name: sizes}, block, names)
        cr.stamps[rows], cr.sent[rows] = stop - 1, sensors["centre"]
        if absurd:
            cr.sent[rows, names.index(name)] = np.mean(absurd)
    return cr


def _unsoftened(sizes: Sequence[float], sensor: np.void) -> np.ndarray:
    """Format 2's jumps and relations counted a value past its sensor's range logarithmically."""
    placed = np.reshape(sizes, (2, -1)) / sensor["scale"]
    past, softness = np.maximum(placed[:, :2] - sensor["high"], 0), sensor["softness"]
    placed[:, :2] += softness * np.expm1(np.minimum(past / softness, _PLAIN_LIMIT)) - past
    return placed * sensor["scale"]


def _state(blocks: list[Block], wanderers: np.ndarray, d: int, **fields: Any) -> Document:
    return {
        "blocks": [block.to_state() for block in blocks],
        "contexts": [],
        "lessons": [],
        "wanderers": np.flatnonzero(wanderers).tolist(),
        "seeded": True,
        "pooled": False,
        "latest": np.full((2, d), np.nan),
        "readings": 0,
    } | fields


def _groups(has_normal: np.ndarray) -> list[np.ndarray]:
    places = np.flatnonzero(has_normal)
    return [places[places // TUNING.block == each] for each in np.unique(places // TUNING.block)]


def from_version_1(state: Document, settings: Settings) -> Document:
    """From the stage's state in a file of format 2."""
    d = len(settings.sensors)
    old = state["normal"]["sensors"].view(_SENSOR).reshape(d)
    blocks = [_block_of_format_2(state, places, d) for places in _groups(old["scale"] > 0)]
    answers, lessons = msgspec.msgpack.decode(state["allowances"]), []
    judged = {n: sensor for n, sensor in zip(settings.sensors, old, strict=True) if sensor["scale"]}
    for _, _, sizes, _ in answers["granted"]:
        sizes |= {name: _unsoftened(sizes[name], judged[name]) for name in sizes.keys() & judged}
    for spell in (spell for spell in answers["spells"] if spell[0] in judged):
        spell[3] = _unsoftened(spell[3], judged[spell[0]])
    for block in blocks:
        names = [settings.sensors[place] for place in block.places.tolist()]
        lessons += [_lesson(allowance, block, names) for allowance in answers["granted"]]
        block.cr = _cr(answers["spells"], block, names)
    contexts = [Context(m[0], m[1], bool(m[5]), m[2]) for m in state["modes"] if m[0] is not None]
    return _state(
        blocks,
        state["followers"].reshape(d, _FOLLOWER_FIELDS)[:, 0] > 0,
        d,
        contexts=msgspec.to_builtins(contexts),
        lessons=list(map(msgspec.structs.asdict, lessons)),
        seeded=state["flags"][2],
        latest=state["latest"],
    )


def _at_departures(
    departures: dict[str, list[float]], block: Block, names: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Some sensors' lowest and highest departures from their ranges, as points and offsets."""
    sizes = np.transpose([departures.get(name, (0.0, 0.0)) for name in names])
    own = block.channels[:, OF_READING]
    points = sizes * np.where(sizes > 0, own["above"], own["below"])
    return points, np.multiply.outer(points, np.arange(len(CHANNELS)) == OF_READING)


def from_ranges(
    ranges: np.ndarray, troubles: np.ndarray, excused: Document, readings: int, settings: Settings
) -> Document:
    """From format 2's normal of a fleet: each sensor's low, centre, high and spread.

    A light source kept each one's evidence, trouble, and lowest and highest departure in that, and
    the departures that each answer had excused.
    """
    low, centre, high, spread = ranges.T
    sensors, blocks, lessons = np.zeros(len(ranges), SENSOR), [], []
    sensors["centre"], sensors["scale"], sensors["spread"] = centre, spread, spread
    sensors["low"], sensors["high"], sensors["readings"] = -_KNEE, _KNEE, TUNING.taught_count
    sensors["evidence"], sensors["trouble"] = TUNING.opens_at * troubles[0], troubles[1]
    for places in _groups(spread > 0):
        d, names = len(places), [settings.sensors[place] for place in places.tolist()]
        block = _block(places, sensors[places], np.zeros((1, d)), np.eye(d), np.ones(1))
        block.head["reach"] = np.inf
        for side, reach in (("below", centre - low), ("above", high - centre)):
            block.channels[side][:, OF_READING] = (reach / spread)[places] / settings.eagerness
        block.channels["low"][:, OF_READING], block.channels["high"][:, OF_READING] = -_KNEE, _KNEE
        block.cr = Unexplained.empty(2, d, d)
        block.cr.stamps[:], block.cr.sent[:] = readings - 1, centre[places]
        latest = dict(zip(names, troubles[2:, places].T * troubles[1, places, None], strict=True))
        block.cr.points[:], block.cr.offsets[:] = _at_departures(latest, block, names)
        for alert, departures in excused.items():
            points, offsets = _at_departures(departures, block, names)
            columns = np.tile(points * spread[places], 2)
            lessons.append(Lesson(alert, False, names, names, columns, offsets))
            teach(lessons[-1], block, names)
        blocks.append(block)
    saved = list(map(msgspec.structs.asdict, lessons))
    return _state(blocks, np.zeros(0), len(ranges), lessons=saved, pooled=True, readings=readings)


def _shifted(model: Document, shifts: np.ndarray) -> Document:
    """Both formats gave the classifier a wandering sensor less its level. It now gets the sensor,
    so its classes are moved to where that level stands."""
    bank = model["bank"]
    shifts = np.pad(np.nan_to_num(shifts), (0, len(bank["order"])))[bank["order"]]
    return model | {"bank": bank | {"centre": bank["centre"] + shifts}}


def current_stages(stages: Document, context: stage.Context) -> Document:
    """A source's stored stages. Format 2 had an `expectation` for a normal, and no trends."""
    if "expectation" not in stages:
        return stages
    old, classifier = stages["expectation"], stages.get("classifier")
    trends = {"version": Trends.version, "state": Trends(context).to_state()}
    stages = stages | {"normal": old, Trends.name: trends}
    if classifier and classifier["state"] and "followers" in old["state"]:
        gain, _, _, offset, level, *_ = old["state"]["followers"].reshape(-1, _FOLLOWER_FIELDS).T
        shifts = np.where(gain > 0, level, 0) - offset
        state = classifier["state"] | {"model": _shifted(classifier["state"]["model"], shifts)}
        stages["classifier"] = classifier | {"state": state}
    return stages


def sensor_warmups(source: Document, settings: Settings) -> dict[int, Warmup]:
    """Format 2's `expectation` gathered the values of the sensors that it had no normal for."""
    stages, warmups = source["stages"], {}
    gathered = stages["expectation"]["state"].get("first_values") if "expectation" in stages else ()
    for j, values in gathered or ():
        counts = source["readings"] + np.arange(-len(values), 0.0)
        batch = Batch(np.column_stack([values, counts]), np.full(len(values), NO_TIME))
        warmups[j] = Warmup.holding(batch, max(settings.warmup - len(values), 1))
    return warmups


def classifier_of_format_1(source: Document) -> Document:
    window = source["window"]
    levels = np.where(window[_KIND] == _RATE, window[_LEVEL], 0)
    return _shifted(source["classifier"], levels + np.nan_to_num(window[_OFFSET]))


def _healthy_skeletons(bank: Document) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their shares, and their (k, d) means and standard deviations in the sensors' own units."""
    skeletons = bank["skeletons"]
    is_healthy = bank["classes"]["alert"][skeletons["owner"]] == 0
    counts = skeletons["count"] * (is_healthy | ~is_healthy.any())
    largest = np.argsort(-counts, kind="stable")[: max(np.count_nonzero(counts), 1)]
    largest = largest[: TUNING.most_taught]
    deviations = np.sqrt(np.maximum(bank["covariances"][largest].diagonal(0, 1, 2), 0))
    placed = bank["means"][largest] + np.multiply.outer([0, -1, 1], deviations)
    unbent = np.sign(placed) * np.expm1(4 * np.log1p(np.abs(placed) / bank["amplitude"]))
    raw = bank["centre"] + unbent / np.where(bank["gain"] > 0, bank["gain"], np.inf)
    means, low, high = raw[..., bank["order"].argsort()]
    return (counts[largest] + 1) / (counts[largest] + 1).sum(), means, (high - low) / 2


def from_format_1(source: Document, settings: Settings) -> Document:
    """From all of a source's state in a file of format 1, whose classes are the only normal."""
    window, d = source["window"], len(settings.sensors)
    shares, means, deviations = _healthy_skeletons(source["classifier"]["bank"])
    is_rate = (window[_KIND] == _RATE) & (window[_SPREAD] > 0)
    sensors = np.zeros(d, SENSOR)
    sensors["spread"] = shares @ deviations  # of a rate, from a level that followed by its own gain
    sensors["spread"] *= np.sqrt(np.fmax(RECENT * window[_GAIN], 1))
    means[:, is_rate] = (window[_CENTRE] + np.nan_to_num(window[_OFFSET]))[is_rate]
    deviations = np.where(window[_KIND] > 0, np.fmax(deviations, window[_SPREAD]), deviations)
    sensors["spread"] = np.where(is_rate, sensors["spread"], shares @ deviations)
    sensors["centre"] = shares @ means
    sensors["scale"] = np.sqrt(shares @ (deviations**2 + (means - sensors["centre"]) ** 2))
    sensors["low"], sensors["high"], sensors["wanders"] = -_KNEE, _KNEE, is_rate
    sensors["readings"], blocks = TUNING.taught_count, []
    for places in _groups(sensors["spread"] > 0):
        own = sensors[places]
        variances = (deviations[:, places] / own["scale"])[:, None] ** 2 * np.eye(len(places))
        placed = (means[:, places] - own["centre"]) / own["scale"]
        blocks.append(_block(places, own, placed, variances, shares))
        for place, sensor, channels in zip(places, own, blocks[-1].channels, strict=True):
            limited = [OF_SPIKE, OF_JUMP if is_rate[place] else OF_READING]
            channels["above"][limited] = channels["below"][limited] = _PLAIN_LIMIT
            channels["above"][OF_NOISE] = _PLAIN_LIMIT / 2
            channels["low"][: OF_NOISE + 1], channels["high"][: OF_NOISE + 1] = -1, 1
            low, high = (window[[_LOW, _HIGH], place] - sensor["centre"]) / sensor["scale"]
            if is_rate[place] and low < 0 < high:
                channels["below"][OF_LEVEL], channels["above"][OF_LEVEL] = -low, high
    return _state(blocks, is_rate, d)
