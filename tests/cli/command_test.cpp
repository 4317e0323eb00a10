#include <vector>

#include "cli/commands.hpp"
#include "support/fixture.hpp"

namespace wheelgrid {
namespace {

class CommandLineTest : public FolderTest {
 protected:
  const CliCommand* parse(const std::string& line) {
    program = whole_program(globals = {});
    const Strings words = tokens("wheelgrid " + line);
    std::vector<const char*> argv;
    for (const std::string& word : words) argv.push_back(word.c_str());
    return parse_command_line(program, static_cast<int>(argv.size()), argv.data());
  }

  std::string refusal(const std::string& line) {
    return error_text([&] { parse(line); });
  }

  Globals globals;
  CliCommand program = whole_program(globals);
};

TEST_F(CommandLineTest, TheProgramsOptionsStandBeforeOrAfterACommand) {
  EXPECT_EQ(parse("--profile a artifacts gc --json --profile b")->name, "gc");
  EXPECT_TRUE(globals.json);
  EXPECT_EQ(globals.matrix.profile, "a,b");
}

TEST_F(CommandLineTest, ACommandTakesOnlyItsOwnOptions) {
  EXPECT_EQ(refusal("build --set a=1 cell --only b=2 -j 3"), "");
  EXPECT_THAT(refusal("runs --force"), HasSubstr("--force"));
  EXPECT_THAT(refusal("build -j 0"), HasSubstr("--jobs"));
  EXPECT_THAT(refusal("build --engine vm"), HasSubstr("podman"));
  EXPECT_THAT(refusal("build --shard x"), HasSubstr("--run"));
  EXPECT_THAT(refusal("build --run r --shard x --set a=1"), HasSubstr("excludes"));
  EXPECT_THAT(refusal("publish"), HasSubstr("--to"));
  EXPECT_THAT(refusal("artifacts"), HasSubstr("choose from: list, show"));
}

TEST_F(CommandLineTest, CompletionKnowsCommandsOptionsAndCells) {
  write("m.toml", "matrix.accel = ['cpu', 'cu126']");
  EXPECT_THAT(complete(program, {"artifacts", "ex"}), ElementsAre("export"));
  EXPECT_THAT(complete(program, {"build", "--engine", "p"}), ElementsAre("podman"));
  EXPECT_THAT(complete(program, {"logs", "-f", path("m.toml"), "c"}), ElementsAre("cpu", "cu126"));
  EXPECT_THAT(complete(program, {"w"}), IsEmpty());
}

}  // namespace
}  // namespace wheelgrid
