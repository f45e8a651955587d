"""The SCADA server, through mbpoll (libmodbus) and raw sockets."""

import csv
import random
import re
import shutil
import socket
import struct
import subprocess

import pytest

from rig import free_port, listens, until


def serve(rig, keys=""):
    rig.configure(extra=f'[scada]\nlisten = "127.0.0.1:{(port := free_port())}"\n{keys}')
    return port


def mbpoll(port, *arguments):
    command = ["mbpoll", "-1", "-0", "-o", "5", "-p", str(port), "127.0.0.1", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def ask(client, pdu):
    try:
        client.sendall(struct.pack(">3HB", 0x1234, 0, len(pdu) + 1, 9) + pdu)
        reply = client.recv(300)
    except ConnectionError:
        return b""
    assert not reply or reply[:7] == struct.pack(">3HB", 0x1234, 0, len(reply) - 6, 9)
    return reply[7:]


def connect(port, source="127.0.0.1"):
    return socket.create_connection(("127.0.0.1", port), 10, (source, 0))


VERSION = bytes.fromhex("04 0000 0001"), bytes.fromhex("04 02 0001")


@pytest.mark.skipif(not shutil.which("mbpoll"), reason="mbpoll is not installed")
def test_an_rtu_reads_what_the_printed_map_says(rig):
    port = serve(rig, 'breakers = ["", "q1"]')
    rows = list(csv.DictReader(rig.ask("registers").stdout.splitlines()))

    def read(table=3):
        lines = "".join(
            mbpoll(port, "-t", f"{table}:hex", "-r", at, "-c", 24).stdout for at in (0, 200, 5100)
        )
        words = {int(at): word for at, word in re.findall(r"\[(\d+)\]:\s+0x(\w+)", lines)}
        values = {}
        for row in rows:
            at = int(row["address"])
            raw = words[at] + words[at + 1] if row["type"] == "uint32" else words[at]
            value = int.from_bytes(bytes.fromhex(raw), signed=row["type"] == "int16")
            values[row["asset"], row["name"]] = (
                None if f"0x{raw}" == row["unknown"] else value * float(row["scale"])
            )
        return values

    rig.module.ambient_c = -12.5
    rig.start_permitted()
    until(lambda: read()["q1", "coil"])
    first = read()
    assert [first["q1", name] for name in ("permit", "cause", "wait_s", "mean_c_b", "limit_c")] == [
        1,
        1,
        0,
        -12.5,
        320,
    ]
    assert (first["q1", "ambient_quality"], first["q1", "position_quality"]) == (0, None)
    until(
        lambda: (
            read()["t1", "bdv_kv"] == pytest.approx(rig.latest["transformer/t1/state"]["bdv_kv"])
        )
    )

    rig.module.closings += 1
    until(lambda: not rig.module.permit and not rig.state["permit"])
    hot = read(table=4)
    assert (hot["q1", "permit"], hot["q1", "cause"]) == (0, 3)
    assert hot["q1", "wait_s"] == pytest.approx(rig.state["wait_s"], abs=10)
    assert hot["q1", "hot_spot_c_a"] == pytest.approx(rig.state["poles"]["A"]["hot_spot_c"], abs=1)

    rig.module.fail("unreadable")
    until(lambda: rig.alarm("counter_lost") and rig.state["cause"] == "blind")
    blind = read()
    assert (blind["q1", "wait_s"], blind["q1", "counter_quality"]) == (None, 2)
    assert int(blind["q1", "alarms_active"]) & int(blind["q1", "alarms_unacknowledged"]) & 8
    assert blind["agent", "heartbeat"] != first["agent", "heartbeat"]
    for table in (0, 4):
        assert "Illegal function" in mbpoll(port, "-t", table, "-r", 200, 1).stderr
    assert "Illegal data address" in mbpoll(port, "-t", 3, "-r", 100).stderr


def test_rule_1_it_answers_only_reads_whatever_it_is_sent(rig):
    port, chance = serve(rig), random.Random(1)
    rig.start_permitted()
    with connect(port) as client:
        for function in (1, 2, 5, 6, 8, 15, 16, 22, 23, 43):
            assert ask(client, bytes([function, 0, 100, 0, 1])) == bytes([function | 0x80, 1])
        assert ask(client, bytes.fromhex("03 0064 007e")) == b"\x83\x03"
        assert ask(client, bytes.fromhex("03 ffff 0002")) == b"\x83\x02"
        assert ask(client, bytes.fromhex("03 0063 0002")) == bytes.fromhex("03 04 0000 0001")
        for _ in range(60):
            pdu = bytes([chance.choice([3, 4, chance.randrange(256)])]) + chance.randbytes(
                chance.choice([0, 4, 252])
            )
            assert ask(client, pdu)[0] | 0x80 == pdu[0] | 0x80
    for _ in range(100):
        with connect(port) as client:
            client.sendall(chance.randbytes(chance.randrange(40)))
    until(lambda: ask(connect(port), VERSION[0]) == VERSION[1])
    assert rig.module.permit


def test_it_limits_its_clients_and_outlasts_a_taken_port(rig):
    port = serve(rig, 'max_clients = 2\nidle_s = 3\nallow = ["127.0.0.0/31"]')
    with socket.create_server(("127.0.0.1", port)):
        rig.start_permitted()
        until(lambda: rig.alarm("scada_failed", "agent"))
    until(lambda: not rig.alarm("scada_failed", "agent"))
    assert ask(connect(port, "127.0.0.2"), VERSION[0]) == b""
    clients = [connect(port) for _ in range(3)]
    assert [ask(client, VERSION[0]) for client in clients] == [VERSION[1], VERSION[1], b""]
    assert clients[0].recv(1) == b""  # dropped when idle
    until(lambda: ask(last := connect(port), VERSION[0]) and not clients.append(last))
    assert (rig.stop(), listens(port)) == (0, False)
