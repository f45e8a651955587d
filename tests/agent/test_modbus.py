"""Against raw frames, so that the library's own server cannot hide a shared mistake."""

import asyncio
import os
import random
import struct
import time
import tty
from contextlib import closing

import pytest
import uvloop

from bayguard.config.devices import ModbusDevice, ModbusPoint
from bayguard.links.modbus import Lines, LinkError
from bayguard.sources.registers import decode


def point(kind, address=0, **more):
    return ModbusPoint(table="holding", address=address, type=kind, **more)


def converse(replies, action):
    async def answer(reader, writer):
        for reply in replies:
            request = await reader.readexactly(12)
            pdu = bytes.fromhex(reply)
            writer.write(request[:4] + struct.pack(">HB", len(pdu) + 1, 1) + pdu)
        await reader.read()

    return served(answer, action)


def served(answer, action, **settings):
    async def run():
        server = await asyncio.start_server(answer, "127.0.0.1", 0)
        device = ModbusDevice(tcp=f"127.0.0.1:{server.sockets[0].getsockname()[1]}", **settings)
        with Lines() as lines, closing(server):
            return await action(lines.link(device))

    return uvloop.run(run())


def read_two(link):
    return link.read("holding", 0, 2)


def write_on(link):
    return link.write_coil(5, lambda: True)


def test_a_good_reply():
    assert list(converse(["03 04 a106 41d7"], read_two)) == [0xA106, 0x41D7]


def test_bits_are_cut_from_their_padding():
    assert converse(["01 01 fd"], lambda link: link.read("coil", 0, 2)) == [1, 0]


@pytest.mark.parametrize(
    ("replies", "action", "cause"),
    [
        (["03 02 0001"], read_two, "got 1"),
        (["83 02"], read_two, "exception 2"),
        ([], read_two, "no reply"),
        (["05 0006 0000"], write_on, "wrong echo"),
        (["06 1003 0002"], lambda link: link.write_register(0x1003, 1), "wrong echo"),
        (["02 02 0100"], lambda link: link.read("discrete", 0, 2), "got 16"),
    ],
)
def test_a_bad_reply_is_never_data(replies, action, cause):
    with pytest.raises(LinkError, match=cause):
        converse(replies, action)


@pytest.mark.parametrize("after_bytes", [0, 12], ids=["at once", "on a request"])
def test_a_hang_up_fails_without_the_timeout_and_the_next_request_connects_again(after_bytes):
    async def answer(reader, writer):
        connections.append(writer)
        if len(connections) == 1:
            await reader.readexactly(after_bytes)
            writer.transport.abort()
        else:
            writer.write(
                (await reader.readexactly(12))[:4] + bytes.fromhex("0007 01 0304 00010002")
            )

    async def twice(link):
        with pytest.raises(LinkError, match=r"no (reply|connection)"):
            await asyncio.wait_for(read_two(link), 5)
        await asyncio.sleep(0.6)
        return await read_two(link)

    connections = []
    assert served(answer, twice, timeout_s=10) == [1, 2]


@pytest.mark.parametrize(
    "stray",
    [
        "0007 0000 0007 01 03 04 dead beef",
        "0001 0000 0007 02 03 04 dead beef",
        "0001 0000 0007 01 04 04 dead beef",
    ],
    ids=["another request's", "another unit's", "another function's"],
)
@pytest.mark.parametrize("piece_bytes", [1, 10, 100])
def test_a_stray_frame_is_skipped_however_the_bytes_are_cut(stray, piece_bytes):
    async def answer(reader, writer):
        await reader.readexactly(12)
        frames = bytes.fromhex(stray + "0001 0000 0007 01 03 04 0001 0002")
        for start in range(0, len(frames), piece_bytes):
            writer.write(frames[start : start + piece_bytes])
            await asyncio.sleep(0.002)

    assert served(answer, read_two) == [1, 2]


def test_no_noise_is_taken_for_a_reply_or_ends_the_link(caplog):
    async def answer(reader, writer):
        while request := await reader.read(12):
            body = rng.randbytes(rng.randrange(1, 9))
            writer.write(request[:4] + struct.pack(">HB", len(body) + 1, 1) + body)

    async def refused(link):
        for _ in range(100):
            with pytest.raises(LinkError):
                await read_two(link)

    rng = random.Random(0)
    served(answer, refused, timeout_s=0.02)
    assert "data_received" not in caplog.text


def on_serial_line(action):
    """`action` gets the lines, an EE360's settings, and the far end of a pseudo-terminal."""

    async def run():
        far, near = os.openpty()
        tty.setraw(near)
        device = ModbusDevice(serial=os.ttyname(near), parity="none", unit=0xE7, timeout_s=0.3)
        with Lines() as lines:
            return await action(lines, device, far)

    return uvloop.run(run())


async def request(far):
    return (await asyncio.to_thread(os.read, far, 8)).hex(" ")


EE360_REPLY = bytes.fromhex("E7 03 04 A1 06 41 D7 CE 0E")  # as its manual has it


def test_rtu_frames_are_those_of_a_sensors_manual():
    async def read(lines, device, far):
        words = asyncio.create_task(lines.link(device).read("holding", 0x3EA, 2))
        assert await request(far) == "e7 03 03 ea 00 02 f3 bd"
        os.write(far, EE360_REPLY)
        return decode(point("float32", order="CDAB"), await words)

    assert on_serial_line(read) == pytest.approx(26.9536, abs=1e-4)


def test_rtu_keeps_three_and_a_half_characters_of_silence_before_a_request():
    async def gap_s(lines, device, far):
        link = lines.link(device.model_copy(update={"baud": 1200}))
        reads = asyncio.gather(read_two(link), read_two(link))
        await request(far)
        replied_s = time.monotonic()
        os.write(far, EE360_REPLY)
        await request(far)
        asked_s = time.monotonic()
        os.write(far, EE360_REPLY)
        await reads
        return asked_s - replied_s

    assert on_serial_line(gap_s) > 3.5 * 11 / 1200


def test_a_late_rtu_reply_is_not_the_next_answer():
    async def read(lines, device, far):
        link = lines.link(device)
        with pytest.raises(LinkError, match="no reply"):
            await link.read("holding", 0x3EA, 2)
        asyncio.get_running_loop().call_later(0.05, os.write, far, EE360_REPLY)
        with pytest.raises(LinkError, match="no reply"):
            await read_two(link)

    on_serial_line(read)


def test_on_a_serial_line_a_cancelled_request_keeps_its_turn_and_its_reply():
    async def read(lines, device, far):
        link = lines.link(device)
        first = asyncio.create_task(read_two(link))
        await request(far)
        first.cancel()
        second = asyncio.create_task(read_two(link))
        await asyncio.sleep(0.1)
        os.write(far, EE360_REPLY)
        await request(far)
        await second

    with pytest.raises(LinkError, match="no reply"):
        on_serial_line(read)


def test_rule_9_on_a_serial_line_the_permit_goes_before_waiting_polls():
    async def functions(lines, device, far):
        polls = [lines.link(device).read(table, 0) for table in ("holding", "input", "discrete")]
        asked = asyncio.gather(
            *polls, write_on(lines.link(device, urgent=True)), return_exceptions=True
        )
        order = [(await request(far)).split()[1] for _ in range(4)]
        await asked
        return order

    assert on_serial_line(functions) == ["03", "05", "04", "02"]


@pytest.mark.parametrize("change", [{"serial": "/dev/no-such-port"}, {"parity": "even"}])
def test_a_port_that_cannot_be_opened_is_a_fault_of_the_link(change):
    async def read(lines, device, _):
        await read_two(lines.link(device.model_copy(update=change)))

    with pytest.raises(LinkError, match="no connection to /dev/"):
        on_serial_line(read)


def test_rule_8_a_stop_is_not_lost_when_it_comes_with_a_reply():
    async def survivors(link):
        async def poll():
            for _ in range(5):
                await read_two(link)

        survived = 0
        for turns in range(40):
            task = asyncio.create_task(poll())
            for _ in range(turns):
                await asyncio.sleep(0)
            if task.cancel():
                await asyncio.wait([task])
                survived += not task.cancelled()
        return survived

    assert converse(["03 04 0001 0002"] * 300, survivors) == 0
