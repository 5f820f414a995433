"""Seeds that are not clean, and seeds that are not of events."""

import numpy as np
import pandas as pd
import pytest

from stream_skel import Monitor
from stream_skel.errors import SkelError
from stream_skel.pipeline.behaviour.measures import RARE, Measures
from stream_skel.pipeline.behaviour.seeding import readings_in
from stream_skel.pipeline.behaviour.tuning import TUNING
from stream_skel.pipeline.behaviour.windows import Windows
from stream_skel.readings import Batch, Coded
from tests.pipeline.behaviour import office
from tests.pipeline.behaviour.office import at_random, bootstrap, flows, ordinary, sweep, told

SCANNERS = [f"203.0.113.{n}" for n in range(6)]


def probes(hour, host):
    """Few enough that only the flows themselves are strange."""
    return flows(at_random(hour, 60, 12), host, "10.0.0.2", state="REJ").assign(bytes=0.0)


def scans():
    return [probes(3 * n, host) for n, host in enumerate(SCANNERS)] + [sweep(11, "10.0.8.8")]


def lines(monitor, title):
    return [text for each, text in monitor.summary.lines if each == title]


def paged(monitor):
    later = ordinary(32, 38), probes(34, "203.0.113.99"), sweep(35, "10.0.9.9", 60)
    return {page["source"] for page in told(monitor, *later)}


def test_scanners_in_a_seed_are_shown_and_kept_out_so_that_later_ones_page():
    monitor = bootstrap(*scans())
    assert {line.split(":")[0] for line in lines(monitor, "Kept out")} == {*SCANNERS, "10.0.8.8"}
    assert not lines(monitor, "Days off")
    assert paged(monitor) == {"203.0.113.99", "10.0.9.9"}


def test_a_host_that_attacked_in_the_seed_keeps_the_rest_of_its_past():
    monitor = bootstrap(sweep(11, "10.0.1.7"))
    assert lines(monitor, "Kept out")[0].startswith("10.0.1.7: ")
    [page] = told(monitor, ordinary(34, 36), sweep(35, "10.0.1.7", 60))
    assert "; it usually" in page["message"]


def test_a_seed_that_is_trusted_is_learnt_whole():
    monitor = bootstrap(*scans(), trust="*")
    assert not lines(monitor, "Kept out") and "203.0.113.99" not in paged(monitor)


def test_a_habit_or_a_trusted_burst_is_normal_for_its_source_alone():
    def polls(start, host):
        return flows(start + np.arange(24 * 30) / 30, host, "10.0.0.2", "dns")

    def backup(start, host):
        return flows(at_random(start + 2, 20, 300), host, "10.0.0.3", "smb")

    monitor = bootstrap(polls(0, "10.0.0.9"), backup(0, "10.0.0.8"), trust=["10.0.0.8"])
    assert {line.split(":")[0] for line in lines(monitor, "Own habit")} == {"10.0.0.9", "10.0.0.8"}
    same = polls(24, "10.0.0.9"), backup(24, "10.0.0.8")
    others = polls(24, "10.0.1.1"), backup(24, "10.0.1.2")
    pages = told(monitor, ordinary(24, 48), *same, *others)
    assert {page["source"] for page in pages} == {"10.0.1.1", "10.0.1.2"}


def test_samples_that_come_on_a_beat_have_no_behaviour_unless_it_is_asked_for():
    rng, count = np.random.default_rng(0), 1200
    seed = pd.DataFrame({"flow": rng.normal(size=count), "mode": rng.choice(["on", "off"], count)})
    seed["time"] = office.START + pd.to_timedelta(np.arange(count) // 3, "min")
    seed["pump"] = ["a", "b", "c"] * (count // 3)
    for behaviour, start in [(None, "not judged"), (True, "each source's events")]:
        monitor = Monitor.bootstrap(seed, by="pump", shared=True, behaviour=behaviour)
        assert lines(monitor, "Behaviour")[0].startswith(start)
    with pytest.raises(SkelError, match="Give `by`"):
        Monitor.bootstrap(seed, behaviour=True)


def test_events_have_behaviour_by_default_and_machines_that_report_on_a_change_have_none():
    log = ordinary(0, 24)
    assert Monitor.bootstrap(log, by="host").fleet.shared.behaviour is not None
    machines = log[["time", "host", "service", "bytes"]][log.host < "10.0.1.11"]
    machines["batch_id"] = [f"batch-{n // 10}" for n in range(len(machines))]
    assert len(Monitor.bootstrap(machines, by="host").fleet) == 3


def reports(**columns):
    """Three machines that report at irregular times. A column is a function of their numbers."""
    rng, units = np.random.default_rng(0), np.arange(600) % 3
    seed = pd.DataFrame({"time": office.START + pd.to_timedelta(at_random(0, 600, 600), "h")})
    return seed.assign(unit=units, **{name: make(rng, units) for name, make in columns.items()})


def words(pattern, count):
    return lambda rng, units: [pattern % n for n in rng.integers(count, size=len(units))]


def around(level):
    return lambda rng, units: rng.normal(level * (1 + units), 0.5)


def sizes(rng, units):
    return rng.lognormal(4, 1, len(units))


@pytest.mark.parametrize(
    "columns",
    [
        {"heat": around(20), "flow": around(50), "gateway_id": words("gw-%d", 3)},
        {"heat": around(20), "recipe": words("R%dx", 30)},
        {"tilt": around(0), "ip": words("10.0.0.%d", 4)},
        {"watts": sizes, "volts": around(110), "gateway_id": words("gw-%d", 3)},
        {"state": words("s%d", 2)},
        {"watts": sizes, "recipe": lambda _, units: [f"R{n // 20}x" for n in range(len(units))]},
    ],
    ids=["gateways", "recipes", "around zero", "plugs", "doors", "batches"],
)
def test_sensors_with_changing_text_keep_their_own_normals_and_are_told_of_behaviour(columns):
    monitor = Monitor.bootstrap(reports(**columns), by="unit")
    assert len(monitor.fleet) == 3 and "give `behaviour`" in lines(monitor, "Behaviour")[0]


def test_events_that_look_like_long_form_are_refused_with_the_remedy():
    logins = reports(host=words("srv%d", 9), duration=sizes)
    with pytest.raises(SkelError, match=r"host seems to name a sensor.*`categories`"):
        Monitor.bootstrap(logins, by="unit", behaviour=True)
    monitor = Monitor.bootstrap(logins, by="unit", behaviour=True, categories=["host"])
    assert "with the values of host" in lines(monitor, "Behaviour")[0]


def test_a_seed_of_minutes_says_that_behaviour_is_not_judged():
    monitor = Monitor.bootstrap(ordinary(9, 10)[:400], by="host", shared=True)
    assert lines(monitor, "Behaviour")[0].startswith("not judged")


@pytest.mark.parametrize("hosts", [1, 4, 12])
def test_a_seed_of_a_dozen_events_is_enough_to_page_for_a_sweep(hosts):
    seed = flows(at_random(0, 900, 12), [f"10.0.1.{n % hosts}" for n in range(12)], "10.0.0.2")
    monitor = Monitor.bootstrap(seed, by="host", behaviour=True)
    attack = flows(at_random(35, 10, 250), "10.0.1.0", [f"10.0.2.{n}" for n in range(250)])
    assert any("its behaviour" in page["message"] for page in told(monitor, attack))


def test_a_rebaseline_relearns_what_is_usual():
    def busy(start):
        return flows(at_random(start, 24 * 60, 3000), "10.0.1.7", "10.0.0.2", "dns")

    monitor, day = office.watching(), office.merged(ordinary(24, 48), busy(24))
    assert told(monitor, day)
    monitor.rebaseline(day)
    assert not told(monitor, ordinary(48, 60), busy(48)[:1400])


def test_events_that_name_no_sender_are_learnt():
    def gaps(start):
        return flows(at_random(start, 24 * 60, 100), "-", "-", state="NODATA").assign(bytes=np.nan)

    monitor = bootstrap(gaps(0))
    assert not lines(monitor, "Kept out") and not told(monitor, ordinary(24, 48), gaps(24))


def test_a_rebaseline_keeps_scanners_out_and_says_so():
    monitor = office.watching()
    [ready] = monitor.rebaseline(office.merged(ordinary(0, 24), *scans()))
    assert "kept out as unlike the rest: 203.0.113." in ready["message"]
    assert paged(monitor) == {"203.0.113.99", "10.0.9.9"}


def week(start, stop):
    """Its Saturday and Sunday are as quiet as a night."""
    log = ordinary(start * 24, stop * 24)
    is_work = log.time.dt.hour.between(8, 17) & (log.time.dt.day_of_week >= 5)
    return log[~is_work | (np.random.default_rng(0).random(len(log)) < 0.1)]


def test_a_seed_of_days_off_says_so_and_pages_for_attacks_but_not_for_monday():
    monitor = Monitor.bootstrap(week(5, 7), by="host")
    assert "no working day" in lines(monitor, "Days off")[0]
    [page] = told(monitor, week(7, 9), sweep(7 * 24 + 11, "10.0.1.7"))
    assert page["source"] == "10.0.1.7"


def test_what_is_ordinary_on_a_working_day_pages_on_a_sunday_and_on_a_holiday():
    parts = Monitor.bootstrap(week(4, 6), by="host", holidays=["2026-03-10"]).parts()
    for day, pages in [(6, 1), (7, 0), (8, 1)]:
        work = flows(at_random(day * 24 + 11, 120, 110), "10.0.1.7", "10.0.0.2", "dns")
        assert len(told(Monitor(parts), work)) == pages


@pytest.mark.parametrize(("count", "each"), [(5000, 1), (60, 200)], ids=["brief", "slow"])
def test_scanners_that_outnumber_the_fleet_do_not_become_it(count, each):
    names = [f"100.64.{n // 250}.{n % 250}" for n in range(count)]
    senders = np.random.default_rng(0).permutation(names * each)
    swarm = flows(at_random(0, 24 * 60, len(senders)), senders, "10.0.0.2", state="REJ")
    monitor = bootstrap(swarm.assign(bytes=0.0), *scans())
    assert monitor.summary.kept_out.keys() == {*names, *SCANNERS, "10.0.8.8"}
    assert paged(monitor) == {"203.0.113.99", "10.0.9.9"}


def test_a_small_class_among_a_hosts_ordinary_events_is_kept_out_unless_it_is_a_habit():
    def logins(start):
        return flows(at_random(start + 8, 600, 12), "10.0.1.3", "10.0.0.2", "ssh")

    monitor = bootstrap(probes(11, "10.0.1.7"), logins(0))
    assert lines(monitor, "Kept out") == ["state REJ: 12 strange events, the most from 10.0.1.7"]
    assert paged(monitor) == {"203.0.113.99", "10.0.9.9"}
    assert not lines(bootstrap(probes(11, "10.0.1.7"), trust=["10.0.1.7"]), "Kept out")


def test_a_source_does_not_become_the_fleet_by_a_count_of_failures():
    guesses = flows(at_random(0, 24 * 60, 1500), "203.0.113.1", "10.0.0.2", state="REJ")
    seed = office.merged(ordinary(0, 24).assign(retries=0), guesses.assign(retries=3))
    monitor = Monitor.bootstrap(seed, by="host", shared=True)
    assert monitor.summary.kept_out.keys() == {"203.0.113.1"}


def test_the_busiest_hosts_of_a_clean_seed_are_not_unlike_the_rest():
    bursts = [at_random(9 + n, 10, 20 + 8 * n) for n in range(6)]
    monitor = bootstrap(*(flows(b, f"10.0.1.{n}", "10.0.0.2", "dns") for n, b in enumerate(bursts)))
    assert not lines(monitor, "Kept out") and not lines(monitor, "Own habit")


def test_one_hosts_nightly_job_is_learnt_for_it_and_hides_no_other_hosts_burst():
    def burst(hour, host):
        return flows(at_random(hour, 10, 45), host, "10.0.0.2", "dns")

    monitor = bootstrap(burst(2, "10.0.1.3"))
    [page] = told(monitor, burst(26, "10.0.1.3"), burst(27, "10.0.1.7"))
    assert page["source"] == "10.0.1.7"


def test_a_field_whose_values_never_repeat_is_not_counted():
    seed = ordinary(0, 24)
    seed["src_port"] = np.random.default_rng(0).integers(32768, 61000, len(seed))
    [line] = lines(Monitor.bootstrap(seed, by="host", shared=True), "Behaviour")
    assert "service" in line and "src_port" not in line


def test_of_many_numbers_only_the_most_varied_are_summed():
    seed, rng = ordinary(8, 11), np.random.default_rng(0)
    flags = {f"flag{n}": rng.integers(3, size=len(seed)) for n in range(TUNING.most_fields)}
    seed = seed.assign(**flags, packets=rng.integers(500, size=len(seed)))
    sums = Monitor.bootstrap(seed, by="host").fleet.shared.behaviour.measures.sums
    assert len(sums) == TUNING.most_fields and {"bytes", "packets"} <= sums.keys()


def test_a_quiet_hosts_own_skeleton_pages_for_what_is_usual_in_the_fleet_and_goes_on_learning():
    def sends(start, hours, count):
        return flows(at_random(start, 60 * hours, count), "10.0.1.99", "10.0.0.2", "dns")

    monitor = bootstrap(sends(0, 24, 80))
    [block] = monitor.fleet.shared.conducts["10.0.1.99"].normal.blocks
    axes = block.bank.axes.copy()
    assert not told(monitor, sends(24, 24, 80))
    assert not np.allclose(block.bank.axes, axes)
    [page] = told(monitor, sends(59, 2, 110))
    assert "it usually sends" in page["message"]


def test_a_source_that_is_strange_only_in_its_sizes_is_kept_out():
    hosts = [f"10.0.7.{n}" for n in range(3)]
    uploads = [ordinary(0, 24, 1)[n::20].assign(host=host) for n, host in enumerate(hosts)]
    monitor = bootstrap(*(each.assign(bytes=each.bytes * 1e5) for each in uploads))
    assert monitor.summary.kept_out.keys() == {*hosts}
    assert all("events are strange" in why for why in monitor.summary.kept_out.values())


def test_in_a_fleet_of_four_an_unfamiliar_server_pages():
    def of_four(start, stop):
        log = ordinary(start, stop)
        return log[log.host.isin([f"10.0.1.{n}" for n in range(4)])]

    monitor = Monitor.bootstrap(of_four(0, 24), by="host", shared=True)
    [page] = told(monitor, of_four(32, 40), flows(at_random(35, 60, 25), "10.0.1.1", "203.0.113.9"))
    assert "few sources use" in page["message"]


def test_no_value_of_the_seed_is_rare_merely_for_coming_early_in_it():
    seed = Batch(np.zeros((20, 0)), np.arange(20) * 1_000_000)
    seed.sources, seed.subjects = Coded.of(map(str, range(20))), {"to": Coded.of(["x"] * 20)}
    windows = Windows(Measures(("to",), {}, TUNING.windows, TUNING.few_sources))
    assert not readings_in(seed, windows).counts[:, RARE].any()
