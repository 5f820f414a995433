"""From a sensor's value and its residual to its four channels."""

import numpy as np

from stream_skel.jit.compiling import inner
from stream_skel.pipeline.expectation.tuning import CHANNELS, JUMP, LEVEL, NOISE, RELATION, TUNING
from stream_skel.pipeline.saved import Record

_MEMORY = tuple(channel.memory for channel in CHANNELS)
_AS_FAR = 0.75  # of a channel's departure; a smaller input is not what keeps it out
FURTHEST = 1e12  # standard deviations; a value past this is no stranger, and sums stay finite


@inner
def median(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


@inner
def place(value: float, sensor: Record) -> float:
    return min(max((value - sensor.centre) / sensor.scale, -FURTHEST), FURTHEST)


@inner
def _despiked(residual: float, level: float, sensor: Record) -> tuple[float, float, float]:
    """The residual, the level and the size of its steps, with no trace of a lone spike."""
    if not sensor.started:
        sensor.residual_1 = sensor.residual_2 = residual
        sensor.level_1 = sensor.level_2 = level
        sensor.baseline = sensor.baseline if sensor.averaged else residual
        sensor.started = 1
    sensor.readings += 1
    step = abs(level - sensor.level_1)
    cleaned = (
        median(residual, sensor.residual_1, sensor.residual_2),
        median(level, sensor.level_1, sensor.level_2),
        min(step, sensor.step_2),  # a spike makes two large steps in a row, and a jump one
    )
    sensor.residual_1, sensor.residual_2 = residual, sensor.residual_1
    sensor.level_1, sensor.level_2 = level, sensor.level_1
    sensor.step_1, sensor.step_2 = step, sensor.step_1
    return cleaned


@inner
def smooth(given: float, memory: float, leeway: float, channel: Record, sensor: Record) -> float:
    """Move a channel toward its input, and give its departure. `leeway` widens its limits."""
    above = max(channel.above + leeway, channel.allowed_above)
    below = max(channel.below + leeway, channel.allowed_below)
    gain = 1 / memory if sensor.readings >= memory else 1 / sensor.readings
    value = channel.value + gain * (given - channel.value)
    departure = (value - channel.middle) / (above if value > channel.middle else below)
    if abs(departure) > 1:
        limit, sign = (above, 1.0) if departure > 0 else (below, -1.0)
        cause = sign * (given - channel.middle) / limit
        sensor.goes_on = max(sensor.goes_on, cause > max(1.0, _AS_FAR * abs(departure)))
        departure = sign * min(abs(departure), TUNING.lingering * max(abs(cause), 1.0))
        value = channel.middle + departure * limit
    channel.value, channel.departure = value, departure
    return departure


@inner
def _leeway(sensor: Record, channels: np.ndarray) -> float:
    """How far the sensor may have wandered while its baseline was held.

    A jump near its limit is soon put down to that. A flagrant one is given only what a random walk
    would do, and a vast one is never explained away.
    """
    relation, stretches = channels[RELATION], sensor.held / sensor.stretch
    if sensor.overshoot < TUNING.flagrant * channels[JUMP].above:
        return TUNING.quick_wander * sensor.reach * stretches
    leeway = TUNING.slow_wander * sensor.reach * np.sqrt(stretches)
    is_vast = sensor.overshoot > TUNING.vast * (relation.high - relation.low)
    return min(leeway, sensor.overshoot / 2) if is_vast else leeway


@inner
def _move_baseline(residual: float, sensor: Record, channels: np.ndarray) -> None:
    """The baseline is held still while anything is out, so a lasting fault does not fade."""
    jump = channels[JUMP]
    offset = jump.value - jump.middle
    past = max(offset - jump.above, -offset - jump.below)
    if abs(sensor.departure) > 1 or past > sensor.leeway:
        sensor.held += 1
        if sensor.held <= TUNING.baseline_memory:
            sensor.overshoot = max(sensor.overshoot, past)
        sensor.leeway = _leeway(sensor, channels)
        return
    if past > 0:  # its own wander would by now explain the move
        sensor.before_jump = sensor.baseline if np.isnan(sensor.before_jump) else sensor.before_jump
        sensor.baseline = residual
    sensor.held = sensor.overshoot = sensor.leeway = 0
    sensor.averaged = min(sensor.averaged + 1, TUNING.baseline_memory)
    sensor.baseline += (residual - sensor.baseline) / sensor.averaged


@inner
def _note_repair(residual: float, sensor: Record, channels: np.ndarray) -> None:
    """It is no jump to undo an earlier one, or to come back to the seed's normal from afar."""
    jump, relation = channels[JUMP], channels[RELATION]
    away = max(relation.low - sensor.baseline, sensor.baseline - relation.high)
    is_back = away > TUNING.far_back * jump.above and relation.low <= residual <= relation.high
    # A sensor that wanders may rightly be far away, and a fault may then throw it back.
    is_repair = is_back and (sensor.trouble > 0 or not sensor.wanders)
    if is_repair or jump.low <= residual - sensor.before_jump <= jump.high:
        sensor.baseline, sensor.before_jump = residual, np.nan


@inner
def _further(a: float, b: float) -> float:
    return a if abs(a) > abs(b) else b


@inner
def _is_inside(channel: Record) -> bool:
    return (channel.low <= channel.value) & (channel.value <= channel.high)


@inner
def measure(value: float, sensor: Record, channels: np.ndarray) -> None:
    """Bring a sensor's channels and its departure up to date."""
    residual, level, step = _despiked(sensor.residual, place(value, sensor), sensor)
    _note_repair(residual, sensor, channels)
    jump = smooth(residual - sensor.baseline, _MEMORY[JUMP], sensor.leeway, channels[JUMP], sensor)
    relation = smooth(residual, _MEMORY[RELATION], 0.0, channels[RELATION], sensor)
    level = smooth(level, _MEMORY[LEVEL], 0.0, channels[LEVEL], sensor)
    step = min(step, TUNING.noisiest * (channels[NOISE].middle + channels[NOISE].above))
    noise = smooth(step, _MEMORY[NOISE], 0.0, channels[NOISE], sensor)
    sensor.departure = _further(_further(jump, relation), _further(level, noise))
    is_usual = _is_inside(channels[RELATION]) & _is_inside(channels[LEVEL])
    sensor.astray = 0.0 if is_usual else sensor.astray + 1
    _move_baseline(residual, sensor, channels)


@inner
def resume(sensor: Record) -> None:
    """After a gap, a sensor that wanders may be anywhere that its slow limits allow."""
    if sensor.wanders and not sensor.trouble:
        sensor.started = sensor.averaged = 0


@inner
def grow(channel: Record, share: float) -> None:
    """Let a quiet channel's envelope follow it outward, by at most `share` of its width."""
    width = channel.high - channel.low + channel.resolution
    if width < channel.widest:
        most = share * (width + TUNING.coarse_growth * channel.resolution)
        up = min(max(channel.value - channel.high, 0.0), most)
        down = min(max(channel.low - channel.value, 0.0), most)
        channel.high, channel.low = channel.high + up, channel.low - down
        channel.above += up * (1 + channel.margin)
        channel.below += down * (1 + channel.margin)
