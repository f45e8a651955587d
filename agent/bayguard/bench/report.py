"""The results, as JUnit XML and as an acceptance report."""

from collections import Counter
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ElementTree, SubElement

from jinja2 import Environment, PackageLoader, StrictUndefined

from bayguard.bench.observer import Moment
from bayguard.bench.player import Result

HOTTEST_DRAWN_C = 400


class Timeline(NamedTuple):
    """In seconds from the scenario's start."""

    coil_on: list[tuple[float, float]]
    alarm_on: list[tuple[float, float]]
    hot_spot: list[tuple[float, float]]  # with its share of the height


def write(folder: Path, results: list[Result], setup: dict[str, str]) -> None:
    ElementTree(_junit(results)).write(folder / "junit.xml", "utf-8", xml_declaration=True)
    templates = Environment(
        loader=PackageLoader("bayguard.bench", "."), autoescape=True, undefined=StrictUndefined
    )
    page = templates.get_template("report.html").render(
        results=results,
        counts=Counter(result.outcome for result in results),
        setup={"Finished": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC", "Bench": version("bayguard")}
        | setup,
        span_s=max(1, *(result.ended_s - result.began_s for result in results)),
        timeline=_timeline,
    )
    (folder / "report.html").write_text(page, encoding="utf-8")


def _junit(results: list[Result]) -> Element:
    counts, root = Counter(result.outcome for result in results), Element("testsuites")
    totals = {"tests": len(results), "failures": counts["failed"], "skipped": counts["skipped"]}
    suite = SubElement(
        root, "testsuite", {k: str(n) for k, n in totals.items()}, name="bench", errors="0"
    )
    for result in results:
        took_s = f"{result.ended_s - result.began_s:.3f}"
        case = SubElement(
            suite, "testcase", classname=result.name, name=result.scenario.title, time=took_s
        )
        if result.outcome != "passed":
            SubElement(
                case, "failure" if result.outcome == "failed" else "skipped", message=result.cause
            )
        SubElement(case, "system-out").text = "\n".join(
            f"{line.at_s - result.began_s:6.2f} s  {line.text}"
            + (f": {line.verdict.finding}" if line.verdict else "")
            for line in result.lines
        )
    return root


def _timeline(result: Result) -> Timeline:
    drawn = Timeline([], [], [])
    for moment, following in pairwise([*result.moments, Moment(result.ended_s, {})]):
        stretch = moment.at_s - result.began_s, following.at_s - result.began_s
        alarmed = any(moment.value(f"alarm.{name}.active") for name in moment.value("alarm"))
        for stretches, on in ((drawn.coil_on, moment.value("coil")), (drawn.alarm_on, alarmed)):
            if on:
                joined = stretches and stretches[-1][1] == stretch[0]
                stretches.append((stretches.pop()[0], stretch[1]) if joined else stretch)
        poles_c = [moment.value(f"state.poles.{pole}.hot_spot_c") for pole in "ABC"]
        hottest_c = max((each for each in poles_c if isinstance(each, int | float)), default=0)
        drawn.hot_spot.extend((at_s, min(1, hottest_c / HOTTEST_DRAWN_C)) for at_s in stretch)
    return drawn
