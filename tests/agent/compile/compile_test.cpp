#include "agent/compile/compile.hpp"

#include <map>

#include "agent/compile/host_flags.hpp"
#include "support/fixture.hpp"

namespace wheelgrid {
namespace {

class MemorySteps : public StepCache {
 public:
  [[nodiscard]] std::optional<Strings> find(const Strings& key) const override {
    return entries_.contains(key) ? std::optional(entries_.at(key)) : std::nullopt;
  }
  void keep(const Strings& key, const Strings& files) const override { entries_[key] = files; }

 private:
  mutable std::map<Strings, Strings> entries_;
};

class CompileTest : public FolderTest {
 protected:
  /// With the real compiler.
  Compiled compile(const std::string& flags = "") {
    const TemporaryFolder scratch(path(""));
    Strings command = {"cc", "-I", path("py"), "-c", path("a.c"), "-o", path("a.o")};
    append(command, tokens(flags));
    return compile_host(command, {.env = {{"PATH", host_variable("PATH")}},
                                  .scratch = scratch.path(),
                                  .cache = &cache_,
                                  .places = {path("py"), {"/usr"}}});
  }

 private:
  MemorySteps cache_;
};

TEST_F(CompileTest, OnlyWhatReachesTheCodeCausesACompile) {
  write("a.c", "int a = A;");
  EXPECT_FALSE(compile("-DA=1 -O2").is_hit);
  const std::string object = read_file(path("a.o"));
  for (const char* flags : {"-DA=2 -O2", "-DA=1 -O1", "-DA=1 -O2 -Wall -Werror", "-DA=1 -O2 -g"})
    EXPECT_FALSE(compile(flags).is_hit) << flags;
  EXPECT_TRUE(
      compile("-DA=1 -DB -Iother -fdebug-prefix-map=a=b -Wall -O2 -MD -MF " + path("deps").string())
          .is_hit);
  EXPECT_EQ(read_file(path("a.o")), object);
  EXPECT_THAT(read_file(path("deps")), testing::StartsWith(path("a.o").string() + ':'));
}

TEST_F(CompileTest, PythonsShareAnObjectThatUsesNothingOfThem) {
  for (const auto& [code, is_shared] :
       {std::pair("int a = 1;", true),
        {"int a = sizeof(PyObject);", false},
        {"int a = PY_MINOR;", false},
        {"int Py_Own(); int a() { return Py_Own() + PyOther1(); }", false}}) {
    write("a.c", "#include <Python.h>\nint PyOther1();\n" + std::string(code));
    write("py/Python.h", "typedef char PyObject[11];\n#define PY_MINOR 11\n");
    EXPECT_FALSE(compile().is_hit) << code;
    EXPECT_TRUE(compile().is_hit) << code;
    write("py/Python.h", "typedef char PyObject[12];\n#define PY_MINOR 12\n");
    EXPECT_EQ(compile().is_hit, is_shared) << code;
  }
}

TEST_F(CompileTest, AnObjectThatNeedsAPythonsSymbolSaysSo) {
  write("py/Python.h", "int PyInner(void);\nint outer(void) { return PyInner(); }\n");
  write("a.c", "#include <Python.h>\nint a = 1;");
  EXPECT_THAT(compile().reason, HasSubstr("its headers put code for this Python into its object"));
}

TEST_F(CompileTest, WhatTheTextDoesNotShowIsNeverAHit) {
  write("data", "1");
  write("a.c", "asm(\".incbin \\\"" + path("data").string() + "\\\"\");");
  EXPECT_EQ(compile().exit_code, 0);
  EXPECT_THAT(compile().reason, HasSubstr("because of .incbin"));
  for (const char* flag : {"-march=native", "-fprofile-use", "-gsplit-dwarf", "-Wa,-a=list",
                           "@more", "-save-temps", "-Xclang", "--coverage", "-Wp,-MD,x", "b.c"})
    EXPECT_EQ(read_host_flags({"-c", "a.c", flag}).unknown, flag);
}

TEST_F(CompileTest, BothOfPythonsRulesForOverflowBecomeOne) {
  for (const bool is_clang : {false, true}) {
    EXPECT_EQ(with_one_overflow_rule({"-fwrapv"}, is_clang),
              with_one_overflow_rule({"-fno-strict-overflow"}, is_clang));
  }
  EXPECT_THAT(with_one_overflow_rule({"-fwrapv", "-fno-wrapv"}, false), SizeIs(2));
}

TEST_F(CompileTest, MarkersNameEveryFileOnce) {
  EXPECT_THAT(included_files("# 0 \"a.c\"\n# 0 \"<built-in>\" 1\n# 1 \"b \\\"\\303\\251.h\" 1 3\n"
                             "# 7 \"renamed.y\"\n# 1 \"c.h\" 1\n# 2 \"a.c\" 2\n# 1 \"c.h\" 1\n"),
              ElementsAre("a.c", "b \"é.h", "c.h"));
}

TEST_F(CompileTest, PackedTextsComeBackWholeOrNotAtAll) {
  const Strings texts = {"", "1\n", std::string(1, '\0')};
  EXPECT_EQ(unpack(pack(texts)), texts);
  EXPECT_FALSE(unpack("5\nabc"));
  EXPECT_FALSE(unpack("abc"));
}

TEST_F(CompileTest, ThePoolBoundsCoresMemoryAndEachJob) {
  const auto count = [](const CorePool& pool, std::vector<Slot>& held) {
    const std::size_t before = held.size();
    while (auto slot = Slot::try_take(pool)) held.push_back(std::move(*slot));
    return held.size() - before;
  };
  const auto job = [&](std::uint64_t memory, int own_cores = 0) {
    return CorePool{path("pool"), 4, 100, memory, path("own"), own_cores};
  };
  std::vector<Slot> held;
  EXPECT_EQ(count(job(10, 1), held), 1);
  EXPECT_EQ(count(job(10), held), 3);
  held.clear();
  EXPECT_EQ(count(job(40), held), 2);
  EXPECT_EQ(count(job(20), held), 1);
  EXPECT_EQ(count(job(500), held), 0);
  held.clear();
  EXPECT_EQ(count(job(500), held), 1);
}

}  // namespace
}  // namespace wheelgrid
