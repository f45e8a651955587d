import datetime
import signal

from rig import until
from support import INSULATOR

HUMIDITY = 'humidity = { table = "holding", address = 1, type = "uint16", scale = 0.1 }'


def test_results_are_entered_with_the_agent_stopped_or_running_and_outlast_a_kill(rig):
    def lab(*options):
        return rig.ask("lab", "--by", "Ana", *options)

    def state(asset):
        return until(lambda: rig.latest.get(f"{asset}/state"))

    rig.configure(io=HUMIDITY, extra=INSULATOR)
    assert rig.commission().returncode == 0
    yesterday = datetime.datetime.now().astimezone().date() - datetime.timedelta(1)
    assert lab("t1", "--bdv-kv", "40", "--date", yesterday).returncode == 0
    rig.module.closings += 1  # rule 6: writing the store must not vouch for the count
    assert lab("i1", "--washed").returncode == 0
    rig.start()
    assert rig.state["cause"] == "hot"

    assert lab("i1", "--esdd-mg-cm2", "0.14").returncode == 0
    refused = lab("t1", "--iron-ppm", "-1")
    assert (refused.returncode, refused.stderr) == (2, "iron_ppm: -1 is outside 0 to 10000\n")
    rig.stop(signal.SIGKILL)
    rig.start()
    until(lambda: rig.alarm("wash_due", "i1") and rig.alarm("oil_poor", "t1"))
    entered = state("transformer/t1")["entered"]["bdv_kv"]
    assert (entered["value"], 1 <= entered["age_days"] <= 2) == (40, True)
    assert 55 < state("transformer/t1")["bdv_kv"] < 60
    assert (
        f"flashover voltage {state('insulator/i1')['flashover_kv']} kV" in rig.ask("status").stdout
    )
    assert "results entered; esdd_mg_cm2 0.14; by Ana" in rig.ask("history", "--people").stdout
