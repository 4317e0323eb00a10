#include "agent/compile/python_use.hpp"

#include "agent/compile/declarations.hpp"
#include "support/fixture.hpp"

namespace wheelgrid {
namespace {

using PythonExtent = PythonUse::Extent;

std::string declared_in(const std::string& text) {
  const auto lexed = lex(text);
  const auto declarations = lexed ? split_declarations(lexed->tokens) : std::nullopt;
  if (!declarations) return "unclear";
  Strings all;
  for (const Declaration& code : *declarations)
    all.push_back(join({code.names.begin(), code.names.end()}, ","));
  return join(all, " | ");
}

TEST(DeclarationsTest, EachEndsWhereTheCompilerWouldEndIt) {
  for (const auto& [text, names] : std::vector<std::pair<std::string, std::string>>{
           {"int a = f(1), b[2]; void g(int c) { int d; } int e;", "a,b | g | e"},
           {"struct A : B<C> { int d; } e; typedef struct { int f; } G;", "A,e | G"},
           {"struct alignas(8) A { } b; enum class C : int { d = 1, e };", "A,b | C,d,e"},
           {"A::A() : b{1}, c{2} {} int d;", "A,A,c | d"},
           {"void f() try { } catch (...) { } int g;", "f | g"},
           {"template <class T = int, bool = (1 > 2)> T f(T t) { return t; } int g;", "f | g"},
           {"typedef int (*getter)(void*); int (plain)(int);", "getter | plain"},
           {"auto f = [](int a) { return a; }; using G = H;", "f | G"},
           {"bool operator==(A, B) { return 1; } int c;", " | c"},
           {"namespace a { inline namespace b { int c; } } extern \"C\" { int d; }", "c | d"},
           {"char a[] = R\"x(} \" )x\", b = '}'; int c = 1'000;", "a,b | c"},
           {"[[maybe_unused]] static int a __attribute__((unused));", "a"},
           {"void f() {", "unclear"},
           {"int a; }", "unclear"},
           {"int a; /* } */", "unclear"}})
    EXPECT_EQ(declared_in(text), names) << text;
}

/// `code` under a Python whose headers, and whose choice of the C library's, follow `version`.
PythonUse use_of(const std::string& code, int version = 11) {
  const std::string number = std::to_string(version);
  return find_python_use(
      "# 1 \"/usr/include/time.h\" 1 3\ntypedef long time_t; extern int only" + number + "();\n" +
          "# 1 \"/py/Python.h\" 1\ntypedef struct _object { char a[" + number + "]; } PyObject;\n" +
          "static_assert(sizeof(PyObject) > 1);\n"
          "typedef int digit; enum { red }; PyObject* PyLong_New();\n"
          "# 1 \"/opt/include/pybind11/pybind11.h\" 1\n"
          "namespace pybind11 { struct object { PyObject* p; }; }\n"
          "# 1 \"/opt/torch/include/c10/slot.h\" 1\nstruct Tensor { PyObject* slot; };\n"
          "# 1 \"/opt/torch/include/torch/csrc/wrap.h\" 1\n"
          "inline int wrap() { return sizeof(PyObject) + " +
          number +
          "; }\n"
          "# 1 \"/opt/thrust/sort.hpp\" 1\ntemplate <class T> void sort(T digit) { k<T><<<1, "
          "1>>>(); }\n"
          "# 1 \"a.cu\"\n" +
          replace_all(code, "__global__", "__attribute__((global))"),
      {"/py", {"/opt", "/usr"}});
}

TEST(PythonUseTest, CodeThatNamesNothingOfPythonIsTheSameForAll) {
  for (const char* code : {"int f(Tensor t, time_t now) { return 1; }", "int object = a.wrap;",
                           "static_assert(1); __global__ void k() { static_assert(1); }",
                           "namespace py = pybind11; __global__ void k() {}"}) {
    EXPECT_EQ(use_of(code).extent, PythonExtent::nothing) << code;
    EXPECT_EQ(use_of(code, 11).text, use_of(code, 12).text) << code;
  }
}

TEST(PythonUseTest, TheTextHoldsAllElseThatCanDecideTheCode) {
  EXPECT_NE(use_of("int a = 11;").text, use_of("int a = 12;").text);
  EXPECT_NE(use_of("int a;").text, use_of("\nint a;").text);
  EXPECT_NE(use_of("int a;").text, use_of("namespace n { int a; }").text);
  EXPECT_NE(use_of("int a = only11();", 11).text, use_of("int a = only11();", 12).text);
  const std::string kernel = "static __global__ void k() {}\n";
  EXPECT_NE(use_of(kernel + "void f(PyObject*) { g(k); }").text,
            use_of(kernel + "void f(PyObject*) { g(0); }").text);
}

TEST(PythonUseTest, ABindingLeavesTheDeviceCodeAlone) {
  const std::string start =
      "template <class T> __global__ void k() {}\nvoid run() { k<int><<<1, 1>>>(); sort(1); }\n";
  for (const char* code :
       {"PyObject* f() { run(); return PyLong_New(); }", "int f() { return wrap(); }",
        "namespace py = pybind11; void f(py::object) { run(); }", "digit d;", "int c = red;",
        "struct Box { _object o; }; int f() { return sizeof(Box); }"}) {
    EXPECT_EQ(use_of(start + code).extent, PythonExtent::host_code) << code;
    EXPECT_EQ(use_of(start + code, 11).text, use_of(start + code, 12).text) << code;
  }
  EXPECT_EQ(use_of("int f() { return wrap(); }").reason, "it uses wrap");
}

TEST(PythonUseTest, WhatMayReachAKernelIsNeverShared) {
  const std::string start =
      "template <int N> __global__ void k() {}\ntemplate <int N> void run() { k<N><<<1, 1>>>(); "
      "}\n";
  for (const char* code : {
           "__global__ void size(int* out) { *out = sizeof(PyObject); }",
           "__global__ void k2() { static_assert(sizeof(PyObject) == 11); }",
           "const int n = sizeof(PyObject); __global__ void size(int* out) { *out = n; }",
           "enum { n = sizeof(PyObject) }; __global__ void size(int* out) { *out = n; }",
           "struct B; template <class T = B> __global__ void s() { B b; } struct B { PyObject o; "
           "};",
           "void f(PyObject*) { run<11>(); }",
           "void f(PyObject* o) { sort(o); }",
           "void* f = &k<sizeof(PyObject)>;",
           "template <int N> struct S { void go() { run<N>(); } }; using T = S<1>; void "
           "f(PyObject*) { T().go(); }",
           "template <class T> void operator+(A, T) { run<sizeof(T)>(); } void f(PyObject o) { A() "
           "+ o; }",
           "template <> struct Size<int> { int n = sizeof(PyObject); };",
           "constexpr int n() { return sizeof(PyObject); }",
           "using namespace pybind11;",

           "#pragma pack(1)\n",
       })
    EXPECT_EQ(use_of(start + code).extent, PythonExtent::anything) << code;
}

}  // namespace
}  // namespace wheelgrid
