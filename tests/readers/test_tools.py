import pytest

from holdover.readers.tools import target_of, telling_line


@pytest.mark.parametrize(
    ("output", "line"),
    [
        ("KeyError: 'a'\n\nDuring handling, another:\nValueError: no fare\nmore words", "ValueError: no fare"),
        ("a.c:1:2: warning: unused\na.c:3:4: error: no berth\na.c:5:6: error: other\n", "a.c:3:4: error: no berth"),
        ("Exit code 1\n\x1b[31m--- FAIL: TestFare (0.1s)\x1b[0m\nFAIL\tferry/fares\t0.2s", "--- FAIL: TestFare (0.1s)"),
        ("building the hull\nsh: tsc: not found\nmake: *** [all] Error 127", "sh: tsc: not found"),
        ("all is well\n" * 500 + "fatal: bad object\n" + "tidying up\n" * 5, "fatal: bad object"),
        ("Exit code 3\nthe ferry has sailed", "the ferry has sailed"),
        ("Exit code 1", None),
        ("Exit code 1\n=== first part ===\nsome listing here", None),
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", None),
        ("", None),
    ],
)
def test_the_telling_line_is_the_cause(output, line):
    assert telling_line(output) == line


@pytest.mark.parametrize(
    ("arguments", "target"),
    [
        ({"command": ["bash", "-lc", "make all"]}, "make all"),
        ({"command": ["make", "-j", "4"]}, "make -j 4"),
        ({"pattern": "fare", "path": "src"}, "src"),
        ("*** Add File: a.py\n+1\n*** Update File: b.py\n+2", "a.py\nb.py"),
        ({"other": 1}, None),
    ],
)
def test_a_target_is_the_command_or_the_paths(arguments, target):
    assert target_of(arguments) == target
