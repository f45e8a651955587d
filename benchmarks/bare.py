"""The least that our libraries can do, with no checks: `bare.py MODBUS_PORT BROKER_PORT POLL_S`.

It asks one device at a time, which gives each reply the shortest way to the subscriber.
"""

import asyncio
import socket
import sys
import time

import uvloop
from paho.mqtt.client import Client, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from pydantic_core import to_json
from pymodbus.client import AsyncModbusTcpClient

from bayguard.links import pdus  # noqa: F401

NAMES = [f"r{n}" for n in range(100)]


async def main(modbus_port, broker_port, poll_s):
    broker = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)
    broker.connect("127.0.0.1", broker_port, keepalive=0)
    broker.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    async with AsyncModbusTcpClient("127.0.0.1", port=modbus_port) as client:
        while True:
            for unit in range(1, 11):
                reply = await client.read_holding_registers(0, count=len(NAMES), device_id=unit)
                values = dict(zip(NAMES, reply.registers, strict=True))
                broker.publish(f"peer/device/d{unit}", to_json(values))
            if poll_s:
                await asyncio.sleep(poll_s + 0.002 - (time.monotonic() + 0.002) % poll_s)


if __name__ == "__main__":
    uvloop.run(main(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])))
