"""What the manual says of commands, flags, policy keys, exports and methods is true of the code."""

import re
import tomllib

import msgspec
import pytest
import typer

from streamer import Policy, Project, parse_policy
from streamer.cli.main import app
from streamer.formats.exports import FILES
from streamer.formats.sheets import SHEETS
from streamer.methods import METHODS
from tests.docs.manual import DOCS, PAGES, blocks, page_id, prose

COMMANDS = typer.main.get_command(app).commands


def rows(name):
    """Return the rows of a page's tables, each by the first name in backticks in its first cell."""
    lines = (line.strip("| ").split(" | ") for line in prose(DOCS / name).splitlines())
    return {
        key: [cell.strip("| ") for cell in cells]
        for first, *cells in lines
        if cells
        for key in re.findall(r"`([^`]+)`", first)
    }


def command_lines(page):
    """Yield the words after each `streamer` in a page's code."""
    scripts = (each.text for each in blocks(page) if each.language in ("sh", "console"))
    for code in (*scripts, *re.findall(r"`([^`]+)`", prose(page))):
        pattern = r"(?:^|[|;&$] *)streamer +([a-z][^|;&#>\n]*)"
        yield from map(str.split, re.findall(pattern, code.replace("\\\n", " "), re.MULTILINE))


def unknown_words(words):
    command, (name, *rest) = COMMANDS.get(words[0]), words
    if command is None:
        return [name]
    inner = getattr(command, "commands", {})
    takers = [inner[rest[0]]] if rest and rest[0] in inner else [command, *inner.values()]
    flags = {flag for each in takers for p in each.params for flag in (*p.opts, *p.secondary_opts)}
    given = re.findall(r"(?<![\w-])--[a-z][\w-]*", " ".join(rest))
    return [f"{name} {flag}" for flag in given if flag not in {*flags, "--help"}]


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_every_command_and_flag_that_a_page_shows_exists(page):
    assert [word for words in command_lines(page) for word in unknown_words(words)] == []


def test_a_misspelled_command_or_flag_is_noticed():
    assert unknown_words(["replai"]) == ["replai"]
    assert unknown_words(["replay", "a.csv", "--out", "x", "[--bach]"]) == ["replay --bach"]


def test_the_page_of_commands_has_them_all():
    assert COMMANDS.keys() - {words[0] for words in command_lines(DOCS / "cli.md")} == set()


def policy_keys(section, prefix=""):
    """Yield each key with its default, through the tables that are not keyed by the user."""
    for field in msgspec.inspect.type_info(section).fields:
        kinds = getattr(field.type, "types", [field.type])
        if tables := [each.cls for each in kinds if isinstance(each, msgspec.inspect.StructType)]:
            yield from policy_keys(tables[0], f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, field.default


def test_the_page_of_the_policy_has_every_key_with_its_default():
    listed, keys = rows("policy.md"), dict(policy_keys(Policy))
    assert {key.removesuffix(".NAME") for key in listed} == keys.keys()
    for key, default in keys.items():
        if isinstance(default, int | float | str):
            assert tomllib.loads(f"value = {listed[key][0].strip('`')}") == {"value": default}, key


def test_the_examples_of_a_policy_are_accepted():
    examples = [each.text for each in blocks(DOCS / "policy.md") if each.language == "toml"]
    assert examples
    assert Policy() not in [parse_policy(tomllib.loads(text)) for text in examples]


def test_the_page_of_exports_has_every_file_with_its_flag_and_columns():
    listed = rows("exports.md")
    assert {*FILES, "consensus.csv", "workers.csv", "overall.csv"} == listed.keys()
    for name, (flag, holds) in listed.items():
        assert unknown_words(["export", flag]) == []
        if sheet := SHEETS.get(name.partition(".")[0]):
            assert f"`{', '.join(sheet.columns)}`" in holds


def test_the_page_of_methods_has_each_with_its_scales():
    listed = {name: scales for name, (scales, _) in rows("methods.md").items() if name != "method"}
    assert listed == {name: ", ".join(method.scales) for name, method in METHODS.items()}


def test_every_method_on_the_page_of_python_exists():
    names = {key.partition("(")[0].removeprefix("Project.") for key in rows("python.md")}
    assert len(names) > 20
    assert [name for name in names if not hasattr(Project, name)] == []
