"""Rebuilding from a run's record."""

import shutil
from pathlib import Path

from support import facts_of, publish_helper


def test_a_rebuild_uses_the_runs_inputs_though_all_has_moved_on(conda, served):
    index, url = served
    publish_helper(index, "1.0")
    conda.env["WORD"] = "then"
    conda.write("said", "first")
    conda.matrix(f"""
        matrix.n = [1, 2]
        project.git = true
        [build]
        index-url = "{url}"
        requires = "helper"
        env = {{ N = "${{{{ n }}}}", SEEN = "${{{{ env.WORD }}}} ${{{{ run.date }}}}" }}
        before = '''
          echo $(python -m helper) $(cat said) $(git rev-parse HEAD) > "$WHEELGRID_OUT/z.txt"
        '''
        outputs = "z.txt"
    """)
    commit = conda.commit()
    first = conda.build("--date", "2020-02-02")
    publish_helper(index, "2.0")
    conda.write("said", "second")
    conda.env["WORD"] = "now"
    conda.build("--refresh")
    shutil.rmtree(conda.folder)
    conda.folder = conda.top

    report = conda.json("rebuild", first["run"], "--only", "n=2", "--set", "build.env.FIX=yes")
    (cell,) = report["cells"]
    assert (report["run"], cell["status"]) == (first["run"], "built")
    assert {"SEEN": "then 20200202", "FIX": "yes"}.items() <= facts_of(cell)["env"].items()
    assert Path(cell["artifacts"][1]["path"]).read_text() == f"helper 1.0 first {commit}\n"
    (run,) = (run for run in conda.json("runs")["runs"] if run["run"] == first["run"])
    assert run["rebuilds"] == ["2 --set build.env.FIX=yes"]

    def current():
        artifacts = conda.json("artifacts", "list", "*.whl", "--run", first["run"])["artifacts"]
        return [artifact["sha256"] for artifact in artifacts]

    old = [cell["artifacts"][0]["sha256"] for cell in first["cells"]]
    assert current() == [old[0], cell["artifacts"][0]["sha256"]]
    assert (
        "FIX" not in conda.json("artifacts", "show", old[1])["build"]["manifest"]["recipe"]["env"]
    )
    conda.run("rebuild", first["run"], "1", "--set", "build.before=false", code=1)
    assert current()[0] == old[0], "a failed rebuild takes nothing away"


def test_check_names_the_section_that_differs(quick):
    quick.write("a.c", "long chance = CHANCE; int same(void) { return 1; }")
    quick.write(
        "make.py",
        """
        import os, random, subprocess, backend
        flags = [f"-DCHANCE={random.getrandbits(62)}", "-Wl,--build-id=none", "-fPIC"]
        subprocess.check_call(["cc", "-shared", *flags, "a.c", "-o", "a.so"])
        name = f"tiny-1.0-py3-none-linux_{os.uname().machine}.whl"
        files = backend.wheel_files(name, {"a.so": open("a.so", "rb").read()})
        backend.write_zip(os.environ["WHEELGRID_OUT"] + "/" + name, files)
        """,
    )
    quick.matrix("build.command = 'python make.py'\naudit.manylinux = 'auto'")
    quick.build()
    (file,) = quick.json("rebuild", "latest", "--check", code=1)["check"]
    assert file["sections"] == {"a.so": [".data"]}
    assert "  a.so, in .data\n" in quick.run("rebuild", "latest", "--check", code=1)


def test_check_names_the_files_that_differ_and_changes_nothing(quick):
    quick.matrix("")
    first = quick.build()
    (file,) = quick.json("rebuild", "latest", "--check", code=1)["check"]
    assert file["differing"] == ["tiny-1.0.dist-info/RECORD", "unique"]
    assert quick.build_one()["artifacts"][0]["sha256"] == file["original"]
    assert len(quick.json("artifacts", "list", "--run", first["run"])["artifacts"]) == 1
