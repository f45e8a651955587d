"""Random histories of closings, faults and restarts, against a core that is told the truth."""

import math

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from pydantic import TypeAdapter

from bayguard.core.corners import Corners
from bayguard.core.ledger import Booking, Waveform
from bayguard.core.operations import Operation
from bayguard.core.readings import Reading
from bayguard.core.requests import Commission
from bayguard.core.sightings import Sighting
from bayguard.core.site import Site, Snapshot
from bayguard.core.thermal import Thermal
from bayguard.core.waveform import Insertion
from bayguard.models.resistor import ResistorModel
from trial.gateway import settings as configured

SNAPSHOT = TypeAdapter(Snapshot)
MODEL_NOISE_K = 0.3  # the same history, cut into other steps
SATURATED_C = 680  # the model stops at 700 °C, so hotter stacks cannot be ranked
MODULUS = 1 << 32


class Interlock(RuleBasedStateMachine):
    """The recorder is honest and sends its count, but may be late, repeat itself, or be doubted."""

    changes = {}

    def __init__(self):
        super().__init__()
        self.config = configured(records='{ folder = ".", clock_offset_s = 0 }', **self.changes)
        self.ratings = self.config.breakers["q1"]
        self.corners = Corners(ResistorModel.load(self.ratings.resistor), self.ratings)
        self.truth = Thermal.starting(self.corners, 0, self.corners.uniform(20))
        self.now_s, self.closed_s, self.ambient_c = 0.0, -math.inf, 20
        self.count = self.read_count = MODULUS - 2
        self.lost, self.recorded, self.closings, self.exact = set(), [], 0, True
        self.booked, self.records = 0, []
        self.site = Site(self.config, Reading.awaited(0, 0), Snapshot())
        self.poll()
        self.site.obey(0, Commission(breaker="q1", by="test"), "cli")

    def booked_peak_c(self):
        return self.peak_c(self.site.breakers["q1"].books.thermal)

    def peak_c(self, thermal):
        return min(self.corners.peak_c(thermal.now().state_c), SATURATED_C)

    def poll(self):
        values = {"io.ambient": self.ambient_c, "io.closings": self.count}
        readings = {
            point: Reading(
                None if point in self.lost else value,
                self.now_s,
                math.inf,
                "lost" * (point in self.lost),
            )
            for point, value in values.items()
        }
        self.site.read(self.now_s, readings)
        if "io.closings" not in self.lost:
            self.exact &= (self.count - self.read_count) % MODULUS <= 3
            self.read_count = self.count

    @rule(for_s=st.sampled_from([0.3, 20, 179, 181, 1800, 3700, 9000]))
    def wait(self, for_s):
        self.now_s += for_s
        self.truth.advance(self.now_s, self.ambient_c)
        self.poll()

    @rule()
    def wait_for_the_release(self):
        self.wait(self.site.report_breaker(self.now_s, "q1")["wait_s"] or 0)

    def may_close(self):
        """The worst state assumes that unseen closings did not take the stack past its limit."""
        limit_c = self.ratings.limit_c
        return self.peak_c(self.truth) < (limit_c if "io.closings" in self.lost else limit_c + 200)

    @precondition(may_close)
    @rule(shares=st.tuples(*[st.sampled_from([0.01, 0.5, 1])] * 3), early=st.booleans())
    def close(self, shares, early):
        self.count, self.closings = (self.count + 1) % MODULUS, self.closings + 1
        self.closed_s, taken_a2s = self.now_s, [share * self.ratings.design_a2s for share in shares]
        self.truth.book(None, Booking((False,) * 3, tuple(taken_a2s)))
        waveforms = [
            Waveform(f"{self.closings}{pole}", pole, self.count, i2t_a2s, None)
            for pole, i2t_a2s in zip("ABC", taken_a2s, strict=True)
        ]
        self.recorded += waveforms
        insertions = {each.pole: Insertion(0, each.i2t_a2s, None) for each in waveforms}
        self.records.append((Operation(0, insertions, "", str(self.closings)), self.now_s))
        for waveform in waveforms * early:
            self.site.read_waveform(self.now_s, "q1", waveform)
        self.poll()

    @precondition(lambda self: self.recorded)
    @rule(data=st.data(), whole=st.booleans())
    def deliver(self, data, whole):
        for waveform in (
            self.recorded[-3:] if whole else [data.draw(st.sampled_from(self.recorded))]
        ):
            self.site.read_waveform(self.now_s, "q1", waveform)

    @precondition(lambda self: self.records)
    @rule(back=st.sampled_from([1, 1, 2, 3]), clock_error_s=st.sampled_from([0, 0, 1.5, -7e5]))
    def find_a_record(self, back, clock_error_s):
        operation, closed_s = self.records[-back:][0]
        stamp_s = closed_s + clock_error_s
        self.site.read_sighting(self.now_s, "q1", Sighting("record", operation, stamp_s, stamp_s))
        self.exact = False

    @rule(pole=st.sampled_from("ABC"), ahead=st.sampled_from([None, -1, 0, 1]))
    def hear_a_doubtful_waveform(self, pole, ahead):
        before_c = self.booked_peak_c()
        count = None if ahead is None else (self.count + ahead) % MODULUS
        waveform = Waveform(f"{self.now_s}{pole}{ahead}", pole, count, 1, "is doubtful")
        self.site.read_waveform(self.now_s, "q1", waveform)
        assert self.booked_peak_c() > before_c - MODEL_NOISE_K
        self.exact = False

    @rule(point=st.sampled_from(["io.closings", "io.ambient"]))
    def lose_or_regain(self, point):
        self.lost ^= {point}
        self.poll()

    @rule(ambient_c=st.sampled_from([-30, 20, 50]))
    def change_the_weather(self, ambient_c):
        self.ambient_c = ambient_c
        self.poll()

    @precondition(lambda self: "io.closings" not in self.lost)
    @rule(count=st.sampled_from([10, 1000]))
    def reset_the_counter(self, count):
        if abs(count - self.count) > 3:
            self.count, self.recorded = count, []
            self.poll()

    @rule()
    def restart(self):
        self.every_closing_is_announced_once()
        stored = SNAPSHOT.validate_json(SNAPSHOT.dump_json(self.site.snapshot()))
        self.site = Site(self.config, Reading.awaited(self.now_s, 0), stored)
        self.poll()

    @invariant()
    def rules_2_and_6_it_never_thinks_the_stack_colder_than_it_is(self):
        decision = self.site.decide(self.now_s, "q1")
        if "io.closings" in self.lost:
            assert decision.cause == "blind"
            return
        peak_c = self.peak_c(self.truth)
        assert self.booked_peak_c() > peak_c - MODEL_NOISE_K
        if decision.permit:
            assert not self.site.barred("q1")
            assert peak_c < self.ratings.limit_c + MODEL_NOISE_K
            assert self.now_s - self.closed_s >= self.ratings.min_interval_s - 1e-6

    @invariant()
    def every_closing_is_announced_once(self):
        self.booked += sum(event["kind"] == "closing" for event in self.site.events)
        self.site.events.clear()
        if self.exact and "io.closings" not in self.lost:
            assert self.booked == self.closings


class Untrusted(Interlock):
    changes = {"trust_mqtt_waveforms": None}


TestTrusted, TestUntrusted = Interlock.TestCase, Untrusted.TestCase
# Shrinking a failure takes minutes.
TestTrusted.settings = TestUntrusted.settings = settings(
    max_examples=50, stateful_step_count=30, phases=[Phase.generate]
)
