"""Inputs, which are never blamed, and the direction in which a sensor matters."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from stream_skel import Monitor, SkelError
from tests.pipeline.normal.machine import Machine


def plant(count, draw, ambient=0.0, oil=0.0, errors=0.0):
    """The oil follows the ambient temperature; the errors follow nothing."""
    slow = lfilter([0.6], [1, -0.8], np.random.default_rng(draw).normal(size=(3, count)))
    outside = 15 + 3 * slow[0] + ambient
    return pd.DataFrame(
        {"ambient": outside, "oil": 40 + outside + 0.3 * slow[1] + oil, "errors": slow[2] + errors}
    )


def blamed(live, **options):
    monitor = Monitor.bootstrap(plant(3_000, 0), **options)
    events = monitor.observe(pd.concat([plant(200, 1), live])).events
    pages = [event for event in events if event["event"] == "opened"]
    return [[sensor["name"] for sensor in page["sensors"]] for page in pages]


def test_an_input_is_never_blamed_and_still_explains_the_others():
    heat_wave = plant(300, 2, ambient=40)
    assert "ambient" in blamed(heat_wave)[0]
    assert all("ambient" not in page for page in blamed(heat_wave, inputs="ambient"))
    assert blamed(plant(300, 2, oil=4), inputs=["ambient"]) == [["oil"]]


@pytest.mark.parametrize(("way", "sign"), [("up", 1), ("down", -1)])
def test_a_sensor_pages_only_in_its_direction(way, sign):
    direction = {"errors": way}
    assert blamed(plant(300, 2, errors=15 * sign), direction=direction) == [["errors"]]
    assert blamed(plant(300, 2, errors=-15 * sign), direction=direction) == []
    assert blamed(plant(300, 2, errors=-15 * sign)) == [["errors"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inputs": ["ambiant"]}, "'ambiant' in `inputs` is no sensor"),
        ({"inputs": ["ambient", "oil", "errors"]}, "none could page"),
        ({"direction": {"error": "up"}}, "'error' in `direction` is no sensor"),
        ({"direction": {"errors": "left"}}, "`direction`"),
    ],
)
def test_a_wrong_name_or_direction_is_refused(options, message):
    with pytest.raises(SkelError, match=message):
        Monitor.bootstrap(plant(300, 0), **options)


@pytest.mark.parametrize("inputs", [["run"], []])
def test_a_trip_pages_while_a_flag_commands_the_machine_to_run(inputs):
    machine, rows = Machine(), np.arange(6000)
    command = 1.0 * (rows % 1000 < 850)
    load = command * (rows // 300 != 17)
    table = machine.readings(6000, inlet=20 * load, outlet=60 * load, motor=40 * load, run=command)
    (page,) = machine.watch(table[:4000], inputs=inputs).play(table[4000:])
    assert 1100 <= page["at"]["row"] < 1110
