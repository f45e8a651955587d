"""The parts of the manual that must agree with the code."""

import re
import runpy

import pytest

from bayguard.bench import scenario
from bayguard.catalogue import CATALOGUE
from bayguard.cli import main
from support import INSULATOR, ROOT, configure


def test_the_published_schemas_are_current(tmp_path):
    assert main(["schemas", str(tmp_path)]) == 0
    published, current = (
        {path.name: path.read_text() for path in folder.iterdir()}
        for folder in (ROOT / "docs/schemas", tmp_path)
    )
    assert published == current


def test_the_generated_tables_are_current():
    regenerated = runpy.run_path(ROOT / "docs/generate.py")["regenerated"]
    pages = [page.read_text() for page in ROOT.glob("docs/*.md")]
    assert [regenerated(text) for text in pages] == pages
    assert sum("<!-- generated" in text for text in pages) == 3


def test_the_manual_lists_the_catalogue():
    text = (ROOT / "docs/alarms.md").read_text()
    assert re.findall(r"(?m)^\| `(\w+)` \| (\w+) \| (\d+, \d+) \| .* \| (.*) \|$", text) == [
        (name, entry.severity, f"{entry.on_delay_s}, {entry.off_delay_s}", entry.remedy)
        for name, entry in CATALOGUE.items()
    ]


@pytest.mark.parametrize("rule", range(1, 11))
def test_the_safety_case_names_the_tests_and_scenarios_of_each_rule(rule):
    tests = (ROOT / "docs/safety.md").read_text().partition("## The tests of each rule")[2]
    named = set(re.findall(r"`([\w-]+)`", re.search(rf"(?m)^\| {rule} \|.*", tests)[0]))
    files = {
        p.stem for p in ROOT.glob("tests/*/test_*.py") if f"def test_rule_{rule}_" in p.read_text()
    }
    scenarios = {path.stem for path, each in scenario.load([]).items() if each.rule == rule}
    assert files
    assert scenarios
    assert named == {name.removeprefix("test_") for name in files} | scenarios


def test_the_scada_map_has_a_bit_for_every_alarm_and_nothing_in_it_has_moved(tmp_path, capsys):
    extra = INSULATOR.replace("io.humidity", "io.water") + '[scada]\nlisten = "127.0.0.1:1"'
    config = configure(tmp_path, extra=extra)
    assert main(["registers", "--config", str(config)]) == 0
    printed = capsys.readouterr().out
    assert printed == (ROOT / "docs/registers.csv").read_text()
    assert [name for name in CATALOGUE if f" {name}" not in printed] == []
