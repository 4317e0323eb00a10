"""Wheels packed from parts, several wheels of one cell, and files built elsewhere."""

import shutil

import pytest

from support import ROOT, statuses
from tiny_backend import wheel_files, write_zip

PACKED = """
    build.needs = "lib"
    build.before = 'cp "$WHEELGRID_INPUTS"/lib/*/*.so .; strip libsquare_cu124.so'
    [part.lib]
    matrix.accel = ["cu124", "cu126"]
    build = { command = 'make -C csrc OUT="$WHEELGRID_OUT"', sources = "csrc", outputs = "*.so" }
    override = [
      { when.accel = "cu124", build.gpu-archs = "7.5" },
      { when.accel = "cu126", build.gpu-archs = ["8.0", "9.0"] },
    ]
"""


@pytest.fixture
def libs(conda):
    shutil.copytree(ROOT / "matrices/demo-libs/csrc", conda.folder / "csrc")
    return conda


def test_each_library_is_judged_by_the_part_cell_that_built_it(libs):
    libs.matrix(PACKED)
    digest = libs.build_one()["artifacts"][0]["sha256"]
    assert "warning" not in libs.stderr
    audited = libs.json("artifacts", "show", digest)["audit"]["libraries"]
    assert sorted(library["gpu_targets"] for library in audited) == [["sm_75"], ["sm_80", "sm_90"]]

    # The other library has the target, which must not cover for this one.
    cell = libs.build_one("--set", "part.lib.build.env.CUDAARCHS=80;90", code=1)
    assert "from lib/cu124: tiny/libsquare_cu124.so has no code for sm_75" in cell["message"]
    cell = libs.build_one("--set", "build.before=cp $WHEELGRID_INPUTS/lib/cu124/* .", code=1)
    assert cell["reason"] == "audit" and "no wheel holds libsquare_cu126.so" in cell["message"]


def test_a_bare_library_is_registered_only_with_its_gpu_code(libs):
    libs.matrix("""
        matrix.accel = "cu126"
        [build]
        command = 'make -C csrc OUT="$WHEELGRID_OUT"'
        outputs = "*.so"
        gpu-archs = "8.0"
    """)
    assert libs.build_one()["artifacts"][0]["file"] == "libsquare_cu126.so"
    assert (
        "has no code for sm_80"
        in libs.build_one("--set", "build.env.CUDAARCHS= ", code=1)["message"]
    )


def test_several_wheels_are_tested_together_and_a_failed_part_skips_only_the_test(conda):
    conda.matrix("""
        matrix.shard = [1, 2]
        build.needs = "plugin"
        build.after = 'cp "$WHEELGRID_INPUTS"/plugin/default/*.whl "$WHEELGRID_OUT"'
        build.env.WHEEL_HEADERS = "Requires-Dist: plugin\\nRequires-Dist: framework\\n"
        test.needs = "framework"
        test.command = "python -c 'import tiny_origin, plugin_origin, framework_origin'"
        part.plugin.build.env.WHEEL_NAME = "plugin-1-py3-none-any.whl"
        part.framework.build.env.WHEEL_NAME = "framework-1-py3-none-any.whl"
    """)
    assert len(conda.json("plan")["builds"]) == 3
    for cell in conda.build()["cells"]:
        assert cell["test_status"] == "passed" and len(cell["artifacts"]) == 2
    for cell in conda.build("--set", "part.framework.build.before=false", code=1)["cells"]:
        assert (cell["build_status"], cell["test_status"]) == ("cached", "skipped")
    assert conda.stderr.count("retry:") == 1


def foreign_wheel(project, platform):
    name = f"tiny-1.0-py3-none-{platform}.whl"
    return write_zip(
        project.top / name, wheel_files(name, {"tiny/core.dylib": b"\xcf\xfa\xed\xfe"})
    )


def test_a_wheel_built_elsewhere_joins_the_run_and_stands_until_the_source_changes(quick):
    quick.options += ["--set", "release.local=x"]
    quick.matrix("matrix.include = [{ os = 'linux' }, { os = 'macos', arch = 'arm64' }]")
    first = quick.build(code=3)
    assert "artifacts add" in first["cells"][1]["hint"]

    wrong = quick.json("artifacts", "add", "macos-arm64", foreign_wheel(quick, "win_amd64"), code=1)
    assert "not for macos on aarch64" in wrong["cells"][0]["message"]
    quick.run("artifacts", "add", "absent", foreign_wheel(quick, "any"), code=2)
    quick.run("artifacts", "add", "macos-arm64", foreign_wheel(quick, "macosx_14_0_arm64"))
    (run,) = quick.json("runs")["runs"]
    assert (run["run"], run["status"], run["cells_done"]) == (first["run"], "built", 2)
    assert (
        quick.folder / "wheelhouse/macos-arm64/tiny-1.0+x-py3-none-macosx_14_0_arm64.whl"
    ).exists()
    assert quick.json("artifacts", "show", "macos-arm64")["audit"]["ok"]

    assert quick.build()["status"] == "cached"
    quick.write("edit", "")
    assert statuses(quick.build(code=3))["macos-arm64"] == "no-runner"
