#include "agent/compile/python_use.hpp"

#include "agent/compile/declarations.hpp"
#include "support/fixture.hpp"

namespace wheelgrid {
namespace {

using PythonExtent = PythonUse::Extent;

std::string declared_in(const std::string& text) {
  std::vector<Token> words;
  const auto declarations = lex(text, words) ? split_declarations(words) : std::nullopt;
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

/// The project's text that would be compiled for a GPU, or "all" if nothing can be left out.
std::string kept_of(const std::string& code, PythonExtent extent) {
  const Preprocessed source(
      "# 1 \"a.cu\"\n# 1 \"/py/Python.h\" 1\nstruct _object { int a; }; typedef _object PyObject;\n"
      "# 1 \"a.cu\" 2\n" +
          replace_all(replace_all(code, "KERNEL", "__attribute__((global))"), "DEVICE",
                      "__attribute__((device))"),
      {"/py"});
  const PythonUse use = guess_python_use(source);
  EXPECT_EQ(use.extent, extent) << code;
  return join(tokens(source.render({true, use.pieces, false, true})), " ");
}

TEST(PythonUseTest, OnlyANameOfPythonsIsAUse) {
  EXPECT_EQ(kept_of("int PyTorch, digit; char a[] = \"PyObject\";", PythonExtent::nothing),
            "int PyTorch, digit; char a[] = \"PyObject\";");
  EXPECT_EQ(kept_of("namespace bind = pybind11; int a;", PythonExtent::nothing), "int a;");
}

TEST(PythonUseTest, PlainHostCodeGoesWithAllThatNamesIt) {
  EXPECT_EQ(kept_of("int a; PyObject* f() {\n#pragma pack(1)\n}\nint g() { f(); } int b;",
                    PythonExtent::host_code),
            "int a; #pragma pack(1) int b;");
  EXPECT_EQ(
      kept_of("KERNEL void k() {} void f(py::args) { k<<<1, 1>>>(); }", PythonExtent::host_code),
      "__attribute__((global)) void k() {}");
}

TEST(PythonUseTest, WhatCouldDecideAKernelIsNeverLeftOut) {
  for (const char* code :
       {"KERNEL void k(int* out) { *out = sizeof(PyObject); }",
        "const int N = sizeof(PyObject) / 4; KERNEL void k(int i) { while (i --> N) {} }",
        "auto state() -> PyObject*;",
        "struct P { PyObject* o; int s = 2; }; DEVICE auto defaults() -> P { return {}; }",
        "template <> struct Size<int> { enum { value = sizeof(struct _object) }; };",
        "bool operator<(A, B) { return sizeof(PyObject); }",
        "template <int N> KERNEL void k() {} void f() { k<sizeof(PyObject)><<<1, 1>>>(); }",
        "template <int N> DEVICE int v = N; void f(PyObject*) { copy(v<1>); }",
        "void f(PyObject*) {"})
    kept_of(code, PythonExtent::anything);
}

}  // namespace
}  // namespace wheelgrid
