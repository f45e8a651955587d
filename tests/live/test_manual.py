"""The manual's examples."""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import jsonschema
import pytest

from bayguard import cli
from bayguard.bench.scenario import load
from bayguard.config.schema import json_schema
from bayguard_trainer import cli as trainer
from support import INSULATOR, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language, pages=PAGES):
    pattern = rf"(?ms)^ *```{language}\n(.*?)^ *```"
    return [block for page in pages for block in re.findall(pattern, page.read_text())]


def commands(program):
    lines = "".join(blocks("sh")).replace("\\\n", "").replace("$options", "").splitlines()
    words = [shlex.split(line.partition(" > ")[0], comments=True) for line in lines]
    return [each[1:] for each in words if each[:1] == [program]]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```console" in page.read_text()], ids=lambda p: p.stem
)
def test_a_transcript_is_what_a_user_sees(page, tmp_path):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    for command, shown in re.findall(
        r"(?ms)^\$ (.*?)\n(.*?)(?=^\$ |\Z)", "".join(blocks("console", [page]))
    ):
        if command.startswith("cat "):
            (tmp_path / command.removeprefix("cat ")).write_text(shown)
        options = {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "text": True}
        assert subprocess.check_output(command, shell=True, **options) == shown
        if command == "bayguard init":  # the page then has the reader add its TOML
            with (tmp_path / "bayguard.toml").open("a") as file:
                file.write(*blocks("toml", [page]))


def test_the_commands_for_a_running_agent_work_in_the_manuals_order(rig, capsys):
    rig.configure(extra=INSULATOR.replace("io.humidity", "io.water"))
    rig.start_permitted()
    for _ in range(2):
        assert cli.main(["models", "install", "--config", str(rig.config), "q1", "reference"]) == 0
    tried = [each for each in commands("bayguard") if "--config" in each and each[0] != "run"]
    for words in tried:
        words[words.index("--config") + 1] = str(rig.config)
        assert cli.main(words) == 0, (words, capsys.readouterr().err)
    assert len(tried) > 15


@pytest.mark.parametrize(
    ("program", "parser"), [("bayguard", cli.parser), ("bayguard-train", trainer.parser)]
)
def test_every_command_parses_and_every_option_has_help(program, parser):
    assert all(vars(parser().parse_args(words)) for words in commands(program))
    parsers = [parser()]
    for each in parsers:
        for action in each._actions:
            if isinstance(action.choices, dict):
                parsers += action.choices.values()
            else:
                assert action.help, (each.prog, action.dest)


def test_the_toml_fits_the_schema(tmp_path):
    def optional(schema):
        if not isinstance(schema, dict):
            return schema
        return {key: optional(each) for key, each in schema.items() if key != "required"}

    schema = json_schema()
    jsonschema.validate(
        example := tomllib.loads((ROOT / "deploy/bayguard.toml").read_text()), schema
    )
    assert not jsonschema.Draft202012Validator(schema).is_valid(example | {"web": {"listen": 80}})
    for text in blocks("toml"):
        if "steps" in (tables := tomllib.loads(text)):
            (tmp_path / "scenario.toml").write_text(text)
            assert load([str(tmp_path / "scenario.toml")])
        else:
            jsonschema.validate(
                {"breakers": {"q1": tables}} if "limit_c" in tables else tables, optional(schema)
            )


def test_every_link_leads_somewhere():
    def anchors(page):
        titles = re.findall(r"(?m)^#+ (.*)", page.read_text())
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, path, anchor)
