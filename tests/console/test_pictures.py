"""The pictures' axes can be read, whatever the units and the pace of the readings."""

import numpy as np
import pytest

from stream_skel.console.pictures import drawing, sensors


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


def test_long_values_fit_beside_the_plot():
    actual = (1e9, 1e9 + 1, 1e9 + 5)
    figure = sensors._draw(False, (1, 2, 3), 2, 3, actual, actual, (1, 1, 1))
    assert figure.axes[0].yaxis.get_tightbbox().x0 > 0


def test_readings_within_a_second_or_so_are_placed_by_their_numbers():
    times = ["2025-03-03T10:00:00.100Z", "2025-03-03T10:00:00.900Z"]
    assert drawing.places(times, [0, 8]) == (False, (1, 9))
    assert drawing.places([times[0], "2025-03-03T10:01:00Z"], [0, 8])[0]
