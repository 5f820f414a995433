"""The pictures' axes can be read, whatever the units and the pace of the readings."""

import itertools

import numpy as np
import pytest
from matplotlib.text import Text

from stream_skel.console.pictures import drawing, sensors, skeletons, timeline
from stream_skel.pipeline.portrait import Ellipse
from stream_skel.readings import NO_TIME


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([1e9 - 0.6, 1e9 + 0.6], ["999,999,999.5", "1,000,000,000", "1,000,000,000.5"]),
        ([-0.11, np.nan, 0.21], ["-0.1", "0", "0.1", "0.2"]),
        ([5e-9, 1.5e-8], ["5e-09", "1e-08", "1.5e-08"]),
        ([7.3, 7.3], ["7.3"]),
        ([np.nan], []),
    ],
)
def test_a_sensors_axis_is_in_its_own_units(values, labels):
    assert list(sensors.value_ticks(np.array(values)).values()) == labels


def drawn(monkeypatch, actual, expected, band=1, moments=None, **options):
    monkeypatch.setattr(drawing, "picture", lambda _, draw, *subject: draw(*subject).axes[0])
    actual, readings = np.array(actual, float), np.arange(len(actual))
    moments = np.full(len(actual), NO_TIME) if moments is None else moments
    curves = sensors.Curves(actual, expected, expected - band, expected + band)
    return sensors.against_band("flow", readings, moments, curves, **options)


@pytest.fixture
def plot_of(monkeypatch):
    return lambda actual, expected=60, **options: drawn(monkeypatch, actual, expected, **options)


def line_of(plot, colour, marker=""):
    [line] = [each for each in plot.lines if (each.get_c(), each.get_marker()) == (colour, marker)]
    return line.get_ydata()


def test_long_values_fit_beside_the_plot(plot_of):
    assert plot_of([1e9, 1e9 + 1, 1e9 + 5], 1e9).yaxis.get_tightbbox().x0 > 0


def test_a_long_file_is_averaged_and_keeps_its_one_reading_outside_the_band(plot_of):
    actual = np.full(100_000, 60.0)
    actual[54_321] = 64
    plot = plot_of(actual)
    assert len(line_of(plot, drawing.BLUE)) == sensors.MOST_POINTS
    assert [dot for dot in line_of(plot, drawing.RED, ".") if dot > 0] == [64]


def test_no_line_is_drawn_across_an_outage(plot_of):
    seconds = np.r_[0:10, 1000:1010]
    line = line_of(plot_of([60] * 20, moments=seconds * 10**6), drawing.BLUE)
    assert np.flatnonzero(np.isnan(line)).tolist() == [10]


def test_sparse_points_are_no_outage(monkeypatch):
    monkeypatch.setattr(drawing, "picture", lambda _, draw, *subject: draw(*subject).axes[0])
    readings = np.r_[0:10, 1000:1010]
    plot = sensors.against_band(
        "flow", readings, readings * 10**6, sensors.Curves(readings, 0, 0, 0)
    )
    assert not np.isnan(line_of(plot, drawing.BLUE)).any()


def test_a_side_that_never_pages_and_a_far_limit_do_not_set_the_scale(plot_of):
    assert plot_of([59, 60, 61], band=np.inf, limits=(0, 95)).get_ylim() == (58.9, 61.1)


@pytest.mark.parametrize("points", [5, 100])
@pytest.mark.parametrize(("code", "told"), [(32767, "▲ 32,767"), (-9999, "▼ -9,999")])
def test_an_error_code_is_told_and_does_not_set_the_scale(plot_of, points, code, told):
    actual = np.linspace(60, 70, points)
    actual[2] = code
    low, high = (plot := plot_of(actual)).get_ylim()
    assert 55 < low < 59 and 70 < high < 75
    assert plot.get_title("right") == f"Off the scale: {told}"


def test_a_fault_that_lasts_sets_the_scale_however_large(plot_of):
    plot = plot_of([60] * 90 + [5000] * 10)
    assert plot.get_ylim()[1] > 5000 and not plot.get_title("right")


def test_a_sensor_that_sent_nothing_has_a_picture(plot_of):
    assert not len(plot_of([None, None], np.nan).get_yticks())


def crowded(count, cr=()):
    """The picture of classes with long names, which lie almost on top of each other."""
    same = {"covariance": ((1, 0), (0, 1)), "alert": False, "proposed": False}
    ellipses = [
        Ellipse(label=f"bearing wear at the drive end {n}", mean=(n / 9, 0), anchor=(0, 0), **same)
        for n in range(count)
    ]
    axis = tuple((f"winding_temperature_{n}", 0.5) for n in range(3))
    return skeletons._draw((axis, axis), tuple(ellipses), cr)


def test_long_names_are_told_apart_and_neither_collide_nor_leave_the_picture():
    figure = crowded(skeletons.MAX_NAMED)
    [plot] = figure.axes
    texts = [*plot.texts, plot.xaxis.label, plot.yaxis.label]
    for text in [*texts, *plot.get_xticklabels(), *plot.get_yticklabels()]:
        text.set_fontsize(14)  # as on a phone
    figure.draw_without_rendering()
    assert len({text.get_text() for text in plot.texts}) == skeletons.MAX_NAMED
    boxes = [Text.get_window_extent(text) for text in texts]  # without the line to the ellipse
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
    for text, box in zip(texts, boxes, strict=True):
        assert all(figure.bbox.contains(*corner) for corner in box.corners()), text


def test_a_far_proposal_squeezes_its_axis_which_keeps_a_few_round_ticks():
    shape = {"covariance": ((1, 0), (0, 1)), "anchor": (0, 0), "proposed": False}
    ellipses = (
        Ellipse("a", alert=False, mean=(9, 0), **shape),
        Ellipse("b", alert=True, mean=(4e5, 0), **shape),
    )
    [plot] = skeletons._draw(((("flow", 1),), (("bar", 1),)), ellipses, ()).axes
    low, high = plot.get_xlim()
    ticks = [tick for tick in plot.get_xticks() if low <= tick <= high]
    assert plot.get_xscale() == "asinh" and 0 in ticks and 3 <= len(ticks) <= 6


def test_an_error_code_does_not_squeeze_the_skeletons():
    [plot] = crowded(2, cr=((3, 3), (32767, 0))).axes
    assert 3 < plot.get_xlim()[1] < 5 and plot.get_title("right") == "Off the scale: 1 cross"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seconds", [6, 29, 380, 7000, 170_000, 5_100_000, 60_000_000])
def test_a_timeline_can_be_read_on_a_phone(seconds):
    start, stop = 20_000, 20_000 + seconds / 86_400
    figure = timeline._draw(True, (("bearing wear at the drive end", "red", start, stop),), stop)
    [plot] = figure.axes
    texts = [*plot.get_xticklabels(), *plot.get_yticklabels()]
    for text in texts:
        text.set_fontsize(14)
    boxes = [text.get_window_extent() for text in texts]
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
    assert min(box.x0 for box in boxes) > 0


def test_readings_within_a_second_or_so_are_placed_by_their_numbers():
    times = ["2025-03-03T10:00:00.100Z", "2025-03-03T10:00:00.900Z"]
    assert drawing.places(times, [0, 8]) == (False, (1, 9))
    assert drawing.places([times[0], "2025-03-03T10:01:00Z"], [0, 8])[0]
