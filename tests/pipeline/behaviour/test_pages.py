"""Intruders whose single flows are ordinary."""

import numpy as np
import pytest

from tests.pipeline.behaviour import office
from tests.pipeline.behaviour.office import at_random, flows, ordinary, sweep, told, watching

HOST = "10.0.1.7"
ATTACKS = {
    "sweep": sweep(15, HOST),
    "flood": flows(at_random(15, 1, 2000), HOST, office.SITES[0]),
    "beacon": flows(15 + np.arange(60) / 30, HOST, office.SITES[0]),
    "stranger": sweep(15, "10.0.9.9"),
}


def test_ordinary_traffic_pages_nobody():
    assert not told(watching(), ordinary(14, 26))


@pytest.mark.parametrize("attack", ATTACKS.values(), ids=ATTACKS)
def test_an_attack_of_ordinary_flows_pages_once_and_names_its_source(attack):
    [page] = told(watching(), ordinary(14, 18), attack)
    assert page["source"] == attack.host[0]
    assert page["account"]["words"] in page["message"]
