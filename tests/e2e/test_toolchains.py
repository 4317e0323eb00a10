"""Real compilers from conda-forge, in the sandbox."""

import shutil

import pytest

import wheels
from support import DEMO, ROOT, need, output

QUICKSTART = ROOT / "matrices/quickstart.toml"
DECLARED = {"sm_75", "sm_80", "sm_90", "compute_90"}


def test_the_quickstart_compiles_all_but_its_binding_once_for_each_toolchain(conda):
    shutil.copytree(DEMO, conda.folder / "demo")
    shutil.copy(QUICKSTART, conda.folder / "wheelgrid.toml")
    # Every file includes this, and so is new to the cache that all tests share.
    with open(conda.folder / "demo/src/demo.hpp", "a") as header:
        header.write(f'static_assert(sizeof "{conda.top.name}");\n')
    report = conda.build()
    for accel, own in (("cpu", "no_gpu.cpp"), ("cu126", "kernels.cu")):
        compiled = conda.compiled(f"3.11-{accel}") + conda.compiled(f"3.12-{accel}")
        assert sorted(compiled) == sorted(["module.cpp", "module.cpp", "numbers.cpp", own])
    assert report["compiler_cache"]["hits"] == 4


def test_both_compilers_build_every_toolkit_fit_for_manylinux(conda, conda_prefix):
    cells = conda.build("-f", QUICKSTART, "--profile", "compilers")["cells"]
    assert "plain nvcc" not in str(cells)
    python = conda_prefix("python=3.12", "pip") / "bin/python"
    # The libstdc++ of gcc 7, which is as new as manylinux_2_28 lets a wheel assume.
    oldest = conda_prefix("--no-deps", "libstdcxx-ng=7.5.0") / "lib/libstdc++.so.6"
    built_with = []
    for cell in cells:
        folder = wheels.unpack(cell, conda.top)
        wheels.assert_fit_for_manylinux(wheels.library_in(folder))
        built_with.append(wheels.use_demo(folder, python))
        assert wheels.use_demo(folder, python, LD_PRELOAD=str(oldest)) == built_with[-1]
        if cell["axes"]["accel"] != "cpu":
            assert wheels.cuda_targets(wheels.library_in(folder), conda_prefix) == DECLARED
    assert [text.split("-")[0] for text in built_with[:2]] == ["cpu gcc", "cpu clang"]
    assert built_with[2:] == ["cu124 gcc-13", "cu124 clang-17", "cu126 gcc-13", "cu126 clang-18"]

    house = conda.folder / "wheelhouse"
    assert output("sha256sum", "-c", "SHA256SUMS", cwd=house).count("OK") == 6
    registered = {cell["artifacts"][0]["sha256"] for cell in cells}
    assert set((house / "SHA256SUMS").read_text().split()[::2]) == registered
    (wheel,) = house.glob("3.12-cu126-gcc/*.whl")
    output(python, "-m", "pip", "install", "--no-index", "--target", conda.top / "site", wheel)
    assert wheels.use_demo(conda.top / "site", python) == "cu126 gcc-13"


def test_an_unchanged_run_needs_no_program_that_fetches(conda):
    conda.matrix("")
    conda.build()
    (conda.top / "bin").mkdir()
    (conda.top / "bin/bwrap").symlink_to(shutil.which("bwrap"))
    conda.binary = shutil.copy(conda.binary, conda.top)
    conda.env["PATH"] = str(conda.top / "bin")
    assert conda.build_one()["status"] == "cached"


def test_a_user_who_is_not_root_builds_and_owns_the_result(project):
    need("bwrap", "micromamba")
    shutil.copytree(DEMO, project.folder / "demo")
    project.matrix("project.source = 'demo'")
    project.become_stranger()
    assert project.build_one()["status"] == "built"
    assert output("find", project.top, "!", "-uid", project.user) == ""


def test_a_compiler_that_is_not_the_cells_is_refused(conda):
    conda.matrix("matrix.compiler = 'gcc-13'\nbuild.env.CC = 'false'")
    cell = conda.build_one(code=1)
    assert cell["reason"] == "toolchain" and "needs gcc 13" in cell["message"]


def test_a_toolkit_that_conda_forge_lacks_has_no_runner(conda):
    conda.matrix("matrix.accel = 'cuda99.9'")
    assert "does not offer cuda-version=99.9" in conda.build_one(code=3)["message"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_aarch64_is_cross_compiled_and_imports_under_qemu(conda, conda_prefix, compiler):
    need("qemu-aarch64-static")
    conda.matrix(f"project.source = '{DEMO}'\nmatrix = {{ arch = 'arm', compiler = '{compiler}' }}")
    cell = conda.build_one()
    assert cell["artifacts"][0]["file"].endswith("-manylinux_2_28_aarch64.whl")
    folder = wheels.unpack(cell, conda.top)
    wheels.assert_fit_for_manylinux(wheels.library_in(folder))
    assert compiler in wheels.use_demo(folder, *wheels.arm_python("3.12", conda_prefix))


BACKENDS = {
    "cmake": ("scikit-build-core", "scikit_build_core.build", "CMakeLists.txt"),
    "meson": ("meson-python", "mesonpy", "meson.build"),
}
BUILD_FILES = {
    "cmake": """
        cmake_minimum_required(VERSION 3.20)
        project(demo CXX)
        find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
        python_add_library(_core MODULE WITH_SOABI src/module.cpp src/numbers.cpp src/no_gpu.cpp)
        target_compile_features(_core PRIVATE cxx_std_17)
        target_compile_definitions(_core PRIVATE DEMO_VARIANT="${CMAKE_SYSTEM_PROCESSOR}")
        install(TARGETS _core DESTINATION wheelgrid_demo)
    """,
    "meson": """
        project('demo', 'cpp', default_options: ['cpp_std=c++17'])
        python = import('python').find_installation(pure: false)
        python.extension_module('_core', 'src/module.cpp', 'src/numbers.cpp', 'src/no_gpu.cpp',
          cpp_args: '-DDEMO_VARIANT="' + host_machine.cpu_family() + '"',
          subdir: 'wheelgrid_demo', install: true)
        python.install_sources('wheelgrid_demo/__init__.py', subdir: 'wheelgrid_demo')
    """,
}


@pytest.mark.parametrize("arch", ["x86_64", pytest.param("aarch64", marks=pytest.mark.slow)])
@pytest.mark.parametrize("system", BACKENDS)
def test_cmake_and_meson_projects_build_unchanged(conda, conda_prefix, system, arch):
    requirement, backend, file = BACKENDS[system]
    shutil.copytree(DEMO, conda.folder, dirs_exist_ok=True)
    conda.write(file, BUILD_FILES[system])
    conda.write(
        "pyproject.toml",
        f"""
        build-system = {{ requires = ["{requirement}"], build-backend = "{backend}" }}
        project = {{ name = "wheelgrid-demo", version = "1" }}
        """,
    )
    conda.matrix(f"matrix.arch = '{arch}'")
    folder = wheels.unpack(conda.build_one(), conda.top)
    wheels.assert_fit_for_manylinux(wheels.library_in(folder))
    python = [conda_prefix("python=3.12", "pip") / "bin/python"]
    if arch == "aarch64":
        python = wheels.arm_python("3.12", conda_prefix)
    assert wheels.use_demo(folder, *python).startswith(arch)


@pytest.mark.slow
def test_a_newer_cuda_needs_only_its_value_on_the_axis(conda, conda_prefix):
    conda.matrix(f"""
        project.source = '{DEMO}'
        matrix.accel = ["cu128", "cu129", "cu130"]
    """)
    defaults = {"sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_120"}
    for cell in conda.build()["cells"]:
        library = wheels.library_in(wheels.unpack(cell, conda.top))
        assert wheels.cuda_targets(library, conda_prefix) == defaults
        assert "plain nvcc" not in str(cell)
