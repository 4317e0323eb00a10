"""The job graph, the cache and the reports, in the real sandbox."""

import os
import pty
import shlex
import signal
from pathlib import Path

import pytest

from support import STRANGER, facts_of, need_root, output, publish_helper, statuses

THREE_CELLS = """
    matrix.n = [1, 2, 3]
    build.env.N = "${{ n }}"
"""


def test_a_failed_cell_stops_no_other_and_is_the_only_one_built_again(quick):
    quick.matrix(THREE_CELLS + "override = [{ when.n = 2, build.before = 'echo oh no; exit 7' }]")
    first = quick.build(code=1)
    assert statuses(first) == {"1": "built", "2": "failed", "3": "built"}
    failed = first["cells"][1]
    assert (failed["reason"], failed["message"]) == ("build", "build.before exited with 7")
    assert "| oh no" in quick.stderr
    retry = shlex.split(quick.stderr.split("retry: ")[1].splitlines()[0])
    assert "oh no" in quick.run("logs", "2")

    quick.matrix(THREE_CELLS)
    assert statuses(quick.json(*retry[1:])) == {"2": "built"}
    last = quick.build()
    assert set(statuses(last).values()) == {"cached"} and last["status"] == "cached"
    assert last["cells"][0]["artifacts"][0]["sha256"] == first["cells"][0]["artifacts"][0]["sha256"]
    assert [run["status"] for run in quick.json("runs")["runs"]] == ["cached", "built", "failed"]


def test_a_failure_shows_the_compilers_words_and_not_a_traceback(quick):
    quick.write("bad.c", "int broken = ;")
    build = "import subprocess\ndef build_wheel(*_): subprocess.check_call(['cc', 'bad.c'])"
    quick.write("backend.py", build)
    quick.matrix("")
    quick.build(code=1)
    assert "bad.c:1:14: error" in quick.stderr and "Traceback" not in quick.stderr


def test_two_processes_build_one_key_once(quick):
    quick.matrix("build.before = 'echo started; sleep 3'")
    first = quick.start("build")
    quick.wait_for_log("default", "started")
    assert quick.build_one()["status"] == "cached"
    said = quick.stderr
    assert f"waiting for default of run {quick.json('runs')['runs'][1]['run']}" in said
    first.communicate()
    assert first.returncode == 0


def test_nothing_but_the_output_folder_is_written_to_a_strangers_checkout(quick):
    need_root()
    quick.matrix("build.before = 'touch litter; rm pyproject.toml; git describe --tags --dirty'")
    git = ["git", "-C", quick.folder, "-c", "user.name=t", "-c", "user.email=t@t"]
    for command in (["init"], ["add", "."], ["commit", "-m", "c"], ["tag", "v1"]):
        output(*git, *command)
    output("chown", "-R", STRANGER, quick.folder)

    def state():
        files = (path for path in quick.folder.rglob("*") if "wheelhouse" not in path.parts)
        return {path: path.stat().st_mtime_ns for path in files}

    before = state()
    quick.build(code=1)
    assert "not a git repository" in quick.stderr
    quick.build("--set", "project.git=true")
    assert "v1-dirty" in quick.run("logs", "default")
    assert state() == before


def test_a_build_gets_its_variables_settings_and_hooks_as_text(quick):
    quick.matrix("""
        matrix.word = ["it's $(touch x) `y`"]
        [build]
        env.WORD = "${{ word }}"
        config-settings = { cmake.define.A = "-DX", args = ["1", "2"] }
        jobs = 1
        after = 'echo "$WORD" > "$WHEELGRID_OUT/note.txt"; touch "$WHEELGRID_OUT/unnamed"'
        outputs = "*.txt"
    """)
    note, wheel = quick.build_one()["artifacts"]
    facts = facts_of({"artifacts": [wheel]})
    assert facts["settings"] == {"cmake.define.A": "-DX", "args": ["1", "2"]}
    assert Path(note["path"]).read_text() == "it's $(touch x) `y`\n"
    expected = {"WHEELGRID_PROJECT": "/wheelgrid/src", "MAX_JOBS": "1", "CU_VERSION": "cpu"}
    assert expected.items() <= facts["env"].items()


def test_parts_feed_the_build_that_needs_them(quick):
    quick.options += [option.replace("build.", "part.lib.build.") for option in quick.options]
    quick.matrix("""
        [build]
        needs = "lib"
        command = 'cat "$WHEELGRID_INPUTS"/lib/*/lib.txt > "$WHEELGRID_OUT/all.txt"'
        outputs = "all.txt"
        [part.lib]
        matrix.n = [1, 2]
        build.command = 'echo ${{ n }} > "$WHEELGRID_OUT/lib.txt"'
        build.outputs = "lib.txt"
    """)
    assert Path(quick.build_one()["artifacts"][0]["path"]).read_text() == "1\n2\n"
    cell = quick.build_one("--set", "part.lib.build.before=test ${{ n }} = 1", code=1)
    assert (cell["status"], cell["message"]) == ("skipped", "needs lib/2: failed")


@pytest.mark.parametrize(
    ("setting", "reason", "message"),
    [
        (
            "command = 'ln -s /etc/passwd $WHEELGRID_OUT/a-1-py3-none-any.whl'",
            "build",
            "plain file",
        ),
        ("env.CC = 'false'\nbuild.compiler = 'gcc-1'", None, "no gcc-1"),
    ],
)
def test_a_wrong_result_is_not_registered(quick, setting, reason, message):
    quick.matrix(f"build.{setting}")
    cell = quick.build_one(code=1 if reason else 3)
    assert cell["reason"] == reason and message in cell["message"]
    assert quick.json("artifacts", "list")["artifacts"] == []


def test_exit_codes_tell_failure_from_no_runner_and_spare_optional_cells(quick):
    quick.matrix("""
        matrix.include = [{ n = "ok" }, { n = "mac", os = "macos" }, { n = "big" }, { n = "bad" }]
        override = [
          { when.n = "big", build.runs-on = "large" },
          { when.n = "bad", build.before = "false", cell.optional = true },
        ]
    """)
    assert list(statuses(quick.build(code=3)).values()) == [
        "built",
        "no-runner",
        "no-runner",
        "failed",
    ]
    quick.build("--label", "large", "--only", "os=linux")
    quick.build("--set", "cell.optional=false", code=1)
    assert "no cell is selected" in quick.build("nothing", code=2)["errors"][-1]["message"]
    quick.build("--set", "project.source=absent", code=2)
    quick.run("build", "--no-such-flag", code=2)


def test_a_package_that_the_backend_asks_for_is_locked_and_installed(conda, served):
    index, url = served
    with open(conda.folder / "backend.py", "a") as backend:
        backend.write("def get_requires_for_build_wheel(settings): return ['helper']")
    conda.matrix(f"build = {{ index-url = '{url}', after = 'python -m helper' }}")
    publish_helper(index, "1.0")
    digest = conda.build_one()["artifacts"][0]["sha256"]
    assert "helper==1.0" in conda.json("artifacts", "show", digest)["build"]["requirements"]

    publish_helper(index, "2.0")
    assert conda.build_one()["status"] == "cached"
    assert conda.build_one("--refresh")["status"] == "built"
    assert "helper 2.0" in conda.run("logs", "default")


def test_a_requirement_that_cannot_be_had_is_one_message_for_all_its_cells(conda, served):
    conda.matrix(f"""
        matrix.n = [1, 2]
        build = {{ index-url = '{served[1]}', requires = 'absent-thing', env.N = '${{{{ n }}}}' }}
    """)
    for cell in conda.build(code=1)["cells"]:
        assert cell["reason"] == "toolchain" and "absent-thing" in cell["message"]
    assert conda.stderr.count("retry:") == 1


def test_a_requirement_can_name_its_own_index_and_allow_pre_releases(conda, served):
    index, url = served
    publish_helper(index / "usual", "3.0")
    for version in ("1.0", "2.0a1"):
        publish_helper(index / "own", version)
    conda.matrix(f"""
        matrix.pre = [false, true]
        [build]
        index-url = "{url}/usual"
        requires = [{{ spec = "helper", index = "{url}/own", pre = "${{{{ pre }}}}" }}]
        before = "python -m helper"
    """)
    conda.build()
    assert "helper 1.0" in conda.run("logs", "false")
    assert "helper 2.0a1" in conda.run("logs", "true")


def test_a_terminal_shows_each_running_job_with_its_last_line(quick):
    quick.matrix(r"""build.before = 'printf "\033]0;title\007compiling %s" kernel; sleep 999'""")
    quick.env["TERM"] = "xterm"
    screen, terminal = pty.openpty()
    process = quick.start("build", stdout=terminal, stderr=terminal)
    os.close(terminal)
    shown = b""
    while b"compiling kernel" not in shown:
        shown += os.read(screen, 4096)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    os.close(screen)
    line = next(line for line in shown.splitlines() if b"compiling kernel" in line)
    assert b"default  build " in line and b"title" not in shown
    assert b"\x1b[J" in shown, "the lines are redrawn in place"


def test_a_pipe_gets_plain_lines_and_a_table(quick):
    quick.matrix("")
    table = quick.run("build")
    assert "\x1b" not in table + quick.stderr
    assert "[1/1] default: built" in quick.stderr
    assert table.split()[:6] == ["CELL", "STATUS", "TIME", "SIZE", "SHA256", "FILE"]
    assert quick.json("artifacts", "list")["artifacts"][0]["sha256"][:16] in table
