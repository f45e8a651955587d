"""Mutates the interlock, and fails unless survivors.toml explains exactly the survivors.

Name modules of the core, such as `site books`, to mutate only those.
"""

import os
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
SCRATCH = ROOT / "mutants"


def mutmut(*arguments, **options):
    return subprocess.run([sys.executable, "-m", "mutmut", *arguments], check=True, **options)


def change(name):
    """The mutant by its changed lines, which outlast its number."""
    from mutmut.mutation.diff_apply import get_diff_for_mutant

    lines = get_diff_for_mutant(name).splitlines()[2:]
    bare = [(line[0], line[1:].partition("  # ")[0].strip()) for line in lines]
    added, removed = ([text for sign, text in bare if sign == wanted] for wanted in "+-")
    function = name.partition("__mutmut")[0].removeprefix("bayguard.core.")
    return f"{function.replace('xǁ', '').replace('ǁ', '.').replace('.x_', '.')}: " + (
        " ".join(added) or f"without {' '.join(removed)}"
    )


def main(modules):
    shutil.rmtree(SCRATCH, ignore_errors=True)
    for source, copy in (("agent", "src"), ("tests", "tests"), ("deploy", "deploy")):
        shutil.copytree(ROOT / source, SCRATCH / copy)  # mutmut needs "src"
    for path in (HERE / "setup.cfg", ROOT / "pyproject.toml"):
        shutil.copy(path, SCRATCH)
    os.chdir(SCRATCH)
    mutmut("run", *(f"bayguard.core.{each}.*" for each in modules), stdout=subprocess.DEVNULL)

    listing = mutmut("results", "--all=true", capture_output=True, text=True).stdout
    outcomes = dict(line.strip().split(": ") for line in listing.splitlines())
    outcomes = {
        name: fate for name, fate in outcomes.items() if fate != "not checked" or not modules
    }
    alive = {
        change(name): name for name, fate in outcomes.items() if fate not in ("killed", "timeout")
    }
    reasons = tomllib.loads((HERE / "survivors.toml").read_text())["reason"]
    explained = {mutant for reason in reasons for mutant in reason["mutants"]}
    explained = {each for each in explained if not modules or each.partition(".")[0] in modules}
    for mutant in sorted(alive.keys() - explained):
        print(f"unexplained: {mutant}  ({alive[mutant].rpartition('_')[2]})")
    for mutant in sorted(explained - alive.keys()):
        print(f"explained, but gone: {mutant}")
    print(dict(Counter(outcomes.values())))
    return alive.keys() != explained


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
