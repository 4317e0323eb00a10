"""Makes random programs, and random edits of them.

A program is a few features. Each is a function with a list of choices for each of its parameters,
and adds a value to the program's code. An edit makes one choice anew.
"""

from programs import PRELUDE, TARGETS, Program

FEATURES = []
VALUES = [11, 12, 13]
HOSTS = ("gcc", "clang")


class Draft(Program):
    def __init__(self, compiler, source):
        super().__init__(compiler, source, flags=["-Ifirst", "-Isecond", "-isystem", "third"])
        self.first, self.code, self.constants = [], [], []

    def make(self, name, text, is_generated):
        """A file of the source, or one that the build writes."""
        if is_generated:
            self.before.append(f"mkdir -p $(dirname {name}); echo '{text}' >{name}")
        else:
            self.files[name] = text

    def finish(self):
        if self.source.endswith(".S"):
            uses = [f".long {value}" for value in self.constants]
        else:
            stores = " ".join(f"out[{n}] = {value};" for n, value in enumerate(self.constants))
            uses = [f"KERNEL void kernel(int* out) {{ {stores} }}"]
            uses.append(f"void host(int* out) {{ {stores} kernel START(out); }}")
        self.files[self.source] = "\n".join([*self.first, PRELUDE, *self.code, *uses])
        return self


def feature(compilers=(*HOSTS, "nvcc", "hip"), endings=(".c", ".cpp", ".S"), **choices):
    def register(function):
        FEATURES.append((function, choices, compilers, endings))
        return function

    return register


@feature(
    beside=[None, None, 21], first=[None, 22, 23], second=[None, 24, 25], third=VALUES,
    form=["quotes", "angles", "macro", "next", "option"], ending=[".h", ".c", ".tbl", ""],
    generated=[False, True],
)  # fmt: skip
def include(draft, n, form, ending, generated, **values):
    name = f"v{n}{ending}"
    for folder, value in values.items():
        text = f"#define V{n} {value}"
        if form == "next" and folder == "first":
            text = f"#include_next <{name}>"
        if value:
            draft.make(name if folder == "beside" else f"{folder}/{name}", text, generated)
    if form == "option":
        draft.flags += ["-include", name]
    elif form == "macro":
        draft.code.append(f"#define NAME{n}(x) #x\n#include NAME{n}({name})")
    else:
        draft.code.append(f'#include "{name}"' if form == "quotes" else f"#include <{name}>")
    draft.constants.append(f"V{n}")


@feature(
    place=[None, None, ".", "first", "third", "path"], name=["config.h", "deep/er/config.txt"],
    generated=[False, True], value=VALUES,
)  # fmt: skip
def lookup(draft, n, place, name, generated, value):
    if place:
        draft.make(f"{place}/{n}{name}", f"#define L{n} {value}", generated)
    draft.before.append("export CPATH=path")
    draft.code.append(f'#if __has_include("{n}{name}")\n#include "{n}{name}"\n#else')
    draft.code.append(f"#define L{n} 1\n#endif")
    draft.constants.append(f"L{n}")


@feature(target=["a", "b"], a=VALUES, b=[14, 15])
def link(draft, n, target, **values):
    for name, value in values.items():
        draft.files[f"{name}{n}/k.h"] = f"#define K{n} {value}"
    draft.before.append(f"ln -s {target}{n} link{n}")
    draft.code.append(f'#include "link{n}/k.h"')
    draft.constants.append(f"K{n}")


@feature(form=["include", "incbin", "nested"], spelling=["plain", "macro", "pieces"], value=VALUES,
         is_absolute=[False, True])  # fmt: skip
def assembler(draft, n, form, spelling, value, is_absolute):
    draft.files[f"data{n}.s"] = f".long {value}"
    draft.files[f"outer{n}.s"] = f'.include "data{n}.s"'
    word, name = "bin" if form == "incbin" else "lude", f"data{n}.s"
    if form == "nested":
        name = f"outer{n}.s"
    if is_absolute:
        draft.before.append(f"ln -sfn $PWD /tmp/{draft.name}")
        name = f"/tmp/{draft.name}/{name}"
    if draft.source.endswith(".S"):
        draft.code.append(f'.inc{word} "{name}"')
        return
    line = {
        "plain": rf'".inc{word} \"{name}\""',
        "macro": f'".inc" TEXT({word}) " " TEXT("{name}")',
        "pieces": rf'".in" "c{word} \42{name}\42"',
    }[spelling]
    draft.code.append("#define TEXT(x) #x\n#if !defined __CUDA_ARCH__ && !__HIP_DEVICE_COMPILE__")
    draft.code.append(rf'__asm__(".pushsection .data\n" {line} "\n.popsection");' + "\n#endif")


@feature(form=range(4), value=VALUES, is_nested=[False, True])
def options_file(draft, n, form, value, is_nested):
    name = f"options{n}"
    draft.files[name] = f"-DO{n}={value}"
    if is_nested:
        draft.files[f"outer{n}"] = f"-optf {name}" if draft.compiler == "nvcc" else f"@{name}"
        name = f"outer{n}"
    if draft.compiler != "nvcc":
        draft.flags.append(f"@{name}")
    elif form == 3:
        draft.before.append(f'export NVCC_APPEND_FLAGS="$NVCC_APPEND_FLAGS --options-file {name}"')
    else:
        draft.flags.append(["--options-file=", "--options-file ", "-optf="][form] + name)
    draft.constants.append(f"O{n}")


@feature(["gcc"], [".c", ".cpp"], form=["-Wa,@", "-Xassembler @", "-specs="], value=VALUES)
def assembler_options(draft, n, form, value):
    option = f"--defsym=S{n}={value}"
    draft.files[f"as{n}"] = f"*asm:\n+ {option}\n" if form == "-specs=" else option
    draft.flags.append(f"{form}as{n}")
    draft.code.append(rf'__asm__(".pushsection .data\n.long S{n}\n.popsection");')


@feature(HOSTS, [".c", ".cpp"], is_there=[True, True, False], inner=VALUES, text=[16, 17])
def precompiled(draft, n, is_there, inner, text):
    if draft.first:
        return
    # What is precompiled differs from the header, so that the result shows which was used.
    draft.files.update({"p.h": f"#define P {text}", "made.h": '#include "inner.h"'})
    draft.files["inner.h"] = f"#undef P\n#define P {inner}"
    draft.first.append('#include "p.h"')
    draft.constants.append("P")
    if is_there:
        language = "c-header" if draft.source.endswith(".c") else "c++-header"
        draft.before.append(f"plain cc {draft.level} -x {language} made.h -o p.h.gch")
        if draft.compiler == "clang":
            draft.flags += ["-include-pch", "p.h.gch"]


# Python 3.11 and 3.12 differ in PyTypeObject, PyThreadState, Py_INCREF, and in their headers.
USES_IN_C = [
    "",
    "int minor@(void) { return PY_MINOR_VERSION + VALUE; }",
    "KERNEL void minor@(int* out) { *out = PY_MINOR_VERSION + VALUE; }",
    "#if PY_VERSION_HEX >= 0x030c0000\nKERNEL void newer@(int* out) { *out = VALUE; }\n#endif",
    "#if __has_include(<cpython/memoryobject.h>)\nint newer@ = VALUE;\n#endif",
    "int hold@(PyObject* object) { Py_INCREF(object); return VALUE; }",
    "int digits@ = sizeof(digit) + VALUE; double whole@(double x) { return fabs(x); }",
    "#define JOIN(a, b) a##b\n"
    "KERNEL void joined@(int* out) { *out = sizeof(JOIN(PyType, Object)); }",
    "struct Box@ { PyTypeObject t; }; KERNEL void box@(int* out) { *out = sizeof(struct Box@); }",
    "int tag@(void) { return sizeof(struct _typeobject) + VALUE; }",
]
USES_IN_CPP = [
    "auto state@() -> PyThreadState*; long id@() { return state@()->thread_id + VALUE; }",
    """const int N@ = sizeof(PyTypeObject) / 4;
       KERNEL void down@(int* out, int i) { while (i --> N@) out[i] = VALUE; }""",
    """struct Params@ { PyObject* object; int scale = VALUE; };
       ANYWHERE auto defaults@() -> Params@ { return {}; }
       KERNEL void scaled@(int* out) { *out = defaults@().scale; }""",
    "void sized@(int* out) { start@<sizeof(PyTypeObject)>(out); }",
    "void with@(PyObject*, int* out) { start@<PY_MINOR_VERSION>(out); }",
    # Through this, only the compiler can tell that the function brings a kernel about.
    """template <int N> void through@(int* out) { start@<N>(out); }
       void far@(int* out) { through@<sizeof(PyTypeObject)>(out); }""",
    """template <class T> struct Size@ { enum { value = VALUE }; };
       template <class T> KERNEL void late@(T* out) { *out = Size@<T>::value; }
       template <> struct Size@<int> { enum { value = sizeof(PyTypeObject) }; };
       void sized@(int* out) { late@ START(out); }""",
    """template <class T, class = void> struct Known@ { enum { value = 1 }; };
       template <class T> struct Known@<T, decltype(void(sizeof(T)))> { enum { value = VALUE }; };
       KERNEL void known@(int* out) { *out = Known@<struct _ts>::value; }""",
    """char pick@(int); long pick@(long, PyObject* = nullptr);
       KERNEL void picked@(int* out) { *out = sizeof(pick@(1L)) + VALUE; }""",
    "using Start@ = void (*)(int*); Start@ chosen@ = &fill@<sizeof(PyTypeObject)>;",
    "KERNEL void own@(int* out) { *out = VALUE; } void run@(PyObject*) { own@ START(0); }",
    "double absolute@(double x) { return abs(x) + VALUE; }",
]
TEMPLATES = """
template <int N> KERNEL void fill@(int* out) { *out = N; }
template <int N> void start@(int* out) { fill@<N> START(out); }
void always@(int* out) { start@<1>(out); }
"""


def use_python(draft, n, use, value):
    draft.code.append(
        "#include <Python.h>\n" + use.replace("@", str(n)).replace("VALUE", str(value))
    )


@feature(endings=[".c", ".cpp"], use=USES_IN_C, value=VALUES)
def python_in_c(draft, n, use, value):
    use_python(draft, n, use, value)


@feature(endings=[".cpp"], use=USES_IN_CPP, value=VALUES)
def python_in_cpp(draft, n, use, value):
    use_python(draft, n, TEMPLATES + use, value)


# The preprocessor alone would not do with each of these what the compiler does.
TEXTS = [
    "#define SIZE@ 1\n#pragma pack(push, SIZE@)\nstruct P@ { char a; int b; };\n#pragma pack(pop)\n"
    "int packed@ = sizeof(struct P@) + VALUE;",
    "#ifndef __CUDACC__\n#undef linux\nint named@(int linux) { return linux + VALUE; }\n#endif",
    'int line@ = __LINE__ + VALUE;\n#line 50 "other.y"\nconst char* file@ = __FILE__;',
    "#if !defined __CUDACC__ && !defined __clang__\n#pragma GCC push_options\n"
    '#pragma GCC target("avx2")\n#ifdef __AVX2__\nint wide@ = VALUE;\n#endif\n'
    "#pragma GCC pop_options\n#endif",
    "#if __has_builtin(__builtin_COLUMN) && !defined __CUDACC__\n"
    "int column@(void) {   return   __builtin_COLUMN() + VALUE; }\n#endif",
    '#ifdef __cplusplus\nconst char* raw@ = R"(\n\n# 1 "VALUE.h" 1\n)";\n#endif',
]


@feature(endings=[".c", ".cpp"], text=TEXTS, value=VALUES)
def awkward_text(draft, n, text, value):
    draft.code.append(text.replace("@", str(n)).replace("VALUE", str(value)))


@feature(["nvcc", "hip"], for_one=VALUES, for_host=VALUES, targets=[[0], [1], [0, 1]])
def passes(draft, n, for_one, for_host, targets):
    draft.files[f"one{n}.h"] = f"#define B{n} {for_one}"
    draft.files[f"host{n}.h"] = f"#define B{n} {for_host}"
    draft.code.append(f'#if __CUDA_ARCH__ == 900 || defined __gfx942__\n#include "one{n}.h"')
    draft.code.append(f'#else\n#include "host{n}.h"\n#endif')
    draft.constants.append(f"B{n}")
    if not any("arch=" in flag for flag in draft.flags):
        draft.flags += [TARGETS[draft.compiler][index] for index in targets]


OWN_CHOICES = {
    "level": ["-O1", "-O2", "-O2 -g"],
    "idle": ["", "-DUNUSED", "-Inowhere", "-MD -MF deps"],
    "comment": ["", "/* a */", "\n\n"],
    "is_absolute": [False, True],
}


class Sample:
    """A program that can be edited."""

    def __init__(self, dice, compiler, name):
        self.dice, self.compiler, self.name = dice, compiler, name
        self.ending = dice.choice([".c", ".c", ".cpp", ".cpp", ".cpp", ".S"])
        if compiler not in HOSTS:
            self.ending = ".cpp"
        self.own = self.roll(OWN_CHOICES)
        self.features = [self.new_feature() for _ in range(3)]

    def roll(self, choices):
        return {name: self.dice.choice(values) for name, values in choices.items()}

    def new_feature(self):
        fitting = [each for each in FEATURES if self.compiler in each[2] and self.ending in each[3]]
        function, choices, _, _ = self.dice.choice(fitting)
        return function, choices, self.roll(choices)

    def edit(self):
        """One time in eight, nothing changes."""
        index = self.dice.randrange(len(self.features))
        kind = self.dice.randrange(8)
        if kind == 0:
            self.features[index] = self.new_feature()
        elif kind < 7:
            choices, state = (OWN_CHOICES, self.own) if kind == 1 else self.features[index][1:]
            name = self.dice.choice(sorted(choices))
            state[name] = self.dice.choice([each for each in choices[name] if each != state[name]])

    def program(self):
        draft = Draft(
            self.compiler, self.name + (".cu" if self.compiler == "nvcc" else self.ending)
        )
        draft.name, draft.level = self.name, self.own["level"]
        if self.compiler == "nvcc":
            draft.level = draft.level.replace("-g", "-g -lineinfo")
        draft.flags += [draft.level, self.own["idle"]]
        draft.code.append(self.own["comment"])
        for n, (function, _, state) in enumerate(self.features):
            function(draft, n, **state)
        draft.finish()
        if self.own["is_absolute"]:
            draft.flags = [flag.replace("-Ifirst", "-I$PWD/first") for flag in draft.flags]
            draft.folder = "$PWD/"
        return draft
