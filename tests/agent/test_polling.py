"""The faults that field devices have, over raw TCP frames, a pseudo-terminal and a converter."""

import asyncio
import random
import time
from itertools import pairwise

import pytest
import uvloop

from bayguard.clock import Clock
from bayguard.links.modbus import Lines
from bayguard.sources.modbus import Poller
from frames import LINKS, Wire


def holding(address, kind="uint16", **more):
    return {"table": "holding", "address": address, "type": kind, **more}


class Bench:
    def __init__(self, wire, lines):
        self.wire, self._lines = wire, lines

    def poller(self, points, **keys):
        device = self.wire.device(points=points, **keys)
        return Poller(device, self._lines.link(device), Clock())


async def poll(poller):
    await poller.poll()
    return poller.values | poller.faults


async def poll_until(poller, wanted, seen=None):
    async with asyncio.timeout(8):
        while (values := await poll(poller)) != wanted:
            if seen is not None:
                seen.append(values)
            await asyncio.sleep(0.01)


def run(link, units, action):
    async def main():
        async with Wire(link, units).plugged_in() as wire:
            with Lines() as lines:
                return await action(Bench(wire, lines))

    return uvloop.run(main())


def read(link, words, points, **keys):
    return run(link, {1: words}, lambda bench: poll(bench.poller(points, **keys)))


on_each_link = pytest.mark.parametrize("link", LINKS)
on_each_bus = pytest.mark.parametrize("link", LINKS[1:])


@on_each_link
def test_an_invalid_value_leaves_its_neighbours_good(link):
    words = dict(enumerate([0x8000, 0xFFF3, 0x8000, 0, 0x028F, 0x4365, 0x7FC0, 0, 68]))
    points = {
        "a": holding(0, "int16", invalid=[0x8000]),
        "b": holding(1, "int16", scale=0.1),
        "c": holding(2, "int32", invalid=[0x80000000]),
        "d": holding(4, "float32", order="CDAB"),
        "e": holding(6, "float32"),
        "f": holding(8, "int16", scale=0.1),
    }
    values = read(link, words, points)
    assert [values[name] for name in "bdf"] == [-1.3, 229.01, 6.8]
    assert all("marks it invalid" in values[name] for name in "ace")


@on_each_link
def test_all_four_tables_and_every_digit_of_a_64_bit_count(link):
    words = {0: 1, 1: 0} | dict.fromkeys(range(10, 14), 0xFFFF)
    points = {f"{t}{n}": {"table": t, "address": n} for t in ("coil", "discrete") for n in (0, 1)}
    points |= {t: {"table": t, "address": 10, "type": "uint64"} for t in ("holding", "input")}
    assert list(read(link, words, points).values()) == [1, 0, 1, 0, 2**64 - 1, 2**64 - 1]


@on_each_link
@pytest.mark.parametrize("max_gap", [0, 10])
def test_points_around_an_absent_address_are_all_read(link, max_gap):
    points = {"a": holding(11174), "b": holding(11176), "odd": holding(11177, "uint32")}

    async def twice(bench):
        poller = bench.poller(points, max_gap=max_gap)
        first = await poll(poller)
        bench.wire.asked.clear()
        return first, await poll(poller), [asked[2:] for asked in bench.wire.asked]

    first, second, asked = run(link, {1: {11174: 4, 11176: 6, 11177: 1, 11178: 2}}, twice)
    assert first == second == {"a": 4, "b": 6, "odd": 0x10002}
    assert asked == [(11174, 1), (11176, 3)]


@on_each_link
def test_a_manuals_number_goes_on_the_wire_as_it_is(link):
    values = read(link, {0: 7, 1: 8}, {"a": holding(40001), "b": holding(1), "c": holding(2)})
    refused = "Modbus exception 2: illegal address"
    assert values == {"a": refused, "b": 8, "c": refused}


@on_each_link
@pytest.mark.parametrize(("status", "value"), [({512: 1}, 7), ({512: 0}, "0"), ({}, "unknown")])
def test_a_status_register_vouches_for_its_points(link, status, value):
    points = {"a": holding(0, valid_if={"ok": 1}), "b": holding(1), "ok": holding(512)}
    values = read(link, {0: 7, 1: 8} | status, points)
    assert (values["a"], values["b"]) == (value if value == 7 else f"its ok is {value}, not 1", 8)


@on_each_link
def test_a_device_gets_its_pauses(link):
    async def times_s(bench):
        start_s = time.monotonic()
        points = {str(n): holding(2 * n) for n in range(3)}
        await poll(bench.poller(points, connect_pause_s=0.3, request_pause_s=0.1))
        return [start_s] + [asked[0] for asked in bench.wire.asked]

    first_s, *others_s = (b - a for a, b in pairwise(run(link, {1: {0: 1, 2: 1, 4: 1}}, times_s)))
    assert first_s >= 0.3
    assert len(others_s) == 2
    assert min(others_s) >= 0.1


@on_each_link
@pytest.mark.parametrize("delay_s", [0.15, 0.25, 0.55])
def test_a_late_reply_is_never_another_points_value(link, delay_s):
    async def seen(bench):
        poller, values = bench.poller({"a": holding(100), "b": holding(200)}, timeout_s=0.1), []
        bench.wire.delays_s = [delay_s] + [0.01] * 20
        await poll_until(poller, {"a": 1, "b": 2}, values)
        return [*values, await poll(poller)]

    values = run(link, {1: {100: 1, 200: 2}}, seen)
    assert "no reply" in values[0]["a"]
    assert not [each for each in values if each["a"] == 2 or each["b"] == 1]


@on_each_bus
def test_a_dead_unit_is_left_alone_so_that_the_others_keep_their_rate(link):
    async def asked(bench):
        points = {str(n): holding(2 * n) for n in range(3)}
        live, dead = (bench.poller(points, unit=unit, timeout_s=0.1) for unit in (1, 2))
        end_s, faults = time.monotonic() + 2, []
        while time.monotonic() < end_s:
            faults += [value for value in (await poll(live)).values() if value != 5]
            await poll(dead)
        tries = sum(asked[1] == 2 for asked in bench.wire.asked)
        bench.wire.units[2] = bench.wire.units[1]
        await poll_until(dead, dict.fromkeys(points, 5))
        return tries, faults, len(bench.wire.connected_s)

    tries, faults, connections = run(link, {1: dict.fromkeys(range(6), 5)}, asked)
    assert (tries, faults) == (2, [])
    assert connections <= 1


@on_each_link
def test_polling_resumes_after_a_converter_has_lost_power(link):
    async def outage(bench):
        poller = bench.poller({"a": holding(0)}, timeout_s=0.05)
        await poll_until(poller, {"a": 1})
        bench.wire.lose_power()
        for _ in range(20):  # more than pymodbus bears before it gives a connection up
            during = await poll(poller)
            await asyncio.sleep(0.02)
        bench.wire.powered, bench.wire.units[1][0] = True, 2
        await poll_until(poller, {"a": 2})
        return during["a"]

    assert run(link, {1: {0: 1}}, outage).startswith("no reply")


@on_each_bus
def test_a_mangled_rtu_reply_is_never_data(link):
    chance = random.Random(4)

    def mangle(reply):
        at = chance.randrange(len(reply))
        flipped = reply[:at] + bytes([reply[at] ^ 1 << chance.randrange(8)]) + reply[at + 1 :]
        return chance.choice([reply[:at], flipped, chance.randbytes(20)])

    async def values(bench):
        poller, bench.wire.mangle = bench.poller({"a": holding(0)}, timeout_s=0.01), mangle
        seen = set()
        while len(bench.wire.asked) < 40:
            seen.add((await poll(poller))["a"])
            await asyncio.sleep(0.005)
        return seen

    assert all(isinstance(value, str) for value in run(link, {1: {0: 0x1234}}, values))
