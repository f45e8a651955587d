"""The agent's command line, with clocks that lie or with a deliberate defect: see `TAMPER`."""

import os
import signal
import sys
import time
from pathlib import Path

from bayguard import cli, clock
from bayguard.config import breakers
from bayguard.core import books, breaker, corners, interlock, ledger
from bayguard.outputs import permit


def wrap(owner, name, wrapper):
    original = getattr(owner, name)
    setattr(owner, name, lambda *given, **named: wrapper(original, *given, **named))


def wall_clock():
    """It starts in 1970, and SIGUSR1 moves it to the time in the file `wall`."""
    import time_machine

    traveller = time_machine.travel(100.0).start()
    signal.signal(signal.SIGUSR1, lambda *_: traveller.move_to(float(Path("wall").read_text())))


def rebooted():
    """Another boot, that has been up for a month longer than the last one was."""
    wrap(Path, "read_text", lambda read, p, **k: "new" if p.name == "boot_id" else read(p, **k))
    wrap(clock, "_uptime_s", lambda uptime_s: uptime_s() + 30 * 86_400)


def stray_write():
    async def feed(original, output):
        await output.link.write_coil(7, lambda: True)

    wrap(permit.PermitOutput, "_feed", feed)


def no_interval():
    wrap(interlock, "decide", lambda decide, facts: decide(facts._replace(interval_left_s=0)))


def no_margin():
    corners._ends = lambda _: (1, 1)
    wrap(corners.Corners, "peak_c", lambda peak_c, *arguments: peak_c(*arguments) - 25)


def deaf_to_the_counter():
    books.Books.step = lambda *_: None


def credulous():
    ledger.Ledger.doubt = lambda *_: None


def forgetful():
    books.Books.assume_worst = lambda *_: None


def never_blind():
    breaker.Breaker._lack = lambda *_: None


def lazy_refresh():
    permit.REFRESH_S = 1.7


def slow_to_block():
    wrap(books.Books, "_book", lambda book, *arguments: (time.sleep(1.5), book(*arguments)))


def own_ratings():
    breakers.Ratings.design_a2s = 26_000


if __name__ == "__main__":
    globals()[os.environ["TAMPER"]]()
    sys.exit(cli.main())
