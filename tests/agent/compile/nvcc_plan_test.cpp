#include "agent/compile/nvcc_plan.hpp"

#include "support/fixture.hpp"

namespace wheelgrid {
namespace {

/// As nvcc 12.6 prints it, less some flags. With one target, `part` is empty.
std::string dry_run_for(const std::string& part) {
  return replace_all(R"(nvcc warning : old target
#$ CICC_PATH=/cuda/nvvm/bin
#$ gcc -D__CUDA_ARCH__=800 -E -D "A=b c" '-fPIC' "k.cu" -o "/keep/k@.cpp1.ii" 
#$ gcc -E "k.cu" -o "/keep/k.cpp4.ii" 
#$ -- Filter Dependencies -- > my k.d
#$ cudafe++ --orig_src_path_name "/src/k.cu" --gen_c_file_name "/keep/k@.cudafe1.cpp" --stub_file_name "k@.cudafe1.stub.c" --gen_module_id_file --module_id_file_name "/keep/k.module_id" "/keep/k.cpp4.ii" 
#$ "$CICC_PATH/cicc" -arch compute_80 --module_id_file_name "/keep/k.module_id" --gen_c_file_name "/keep/k@.cudafe1.c" --stub_file_name "/keep/k@.cudafe1.stub.c" --gen_device_file_name "/keep/k@.cudafe1.gpu"  "/keep/k@.cpp1.ii" -o "/keep/k@.ptx"
#$ ptxas -arch=sm_80 "/keep/k@.ptx"  -o "/keep/k@.cubin" 
#$ fatbinary --embedded-fatbin="/keep/k.fatbin.c" "--image3=kind=elf,sm=80,file=/keep/k@.cubin"
#$ gcc -c "/keep/k@.cudafe1.cpp" -o "k.o" 
)",
                     "@", part);
}

std::string refusal_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const NotUnderstood& refusal) {
    return refusal.cause;
  }
  return {};
}

TEST(NvccPlanTest, ItHasTheStepsAndTheirFiles) {
  const NvccPlan plan = parse_nvcc_plan(dry_run_for(""), "/keep");
  EXPECT_EQ(plan.messages, "nvcc warning : old target\n");
  EXPECT_EQ(plan.depfile, "my k.d");
  EXPECT_THAT(plan.preprocessors[0].command,
              ElementsAre("gcc", "-D__CUDA_ARCH__=800", "-E", "-D", "A=b c", "-fPIC", "k.cu", "-o",
                          "/keep/compute_80.ii"));
  EXPECT_THAT(plan.cudafe.command, Not(Contains("--gen_module_id_file")));
  EXPECT_THAT(plan.cudafe.command, Contains("compute_80.stub.c"));
  ASSERT_THAT(plan.targets, SizeIs(1));
  EXPECT_EQ(plan.targets[0].cicc.command[0], "/cuda/nvvm/bin/cicc");
  EXPECT_EQ(plan.targets[0].ptxas.at(0).input, "/keep/compute_80.ptx");
  EXPECT_EQ(plan.fatbinary.command.back(),
            "--image3=kind=elf,sm=80,file=" + plan.targets[0].ptxas[0].outputs[0]);
}

TEST(NvccPlanTest, ATargetsStepsDoNotDependOnTheOtherTargets) {
  const auto alone = parse_nvcc_plan(dry_run_for(""), "/keep").targets[0];
  const auto among_others = parse_nvcc_plan(dry_run_for(".compute_80"), "/keep").targets[0];
  EXPECT_EQ(alone.cicc.command, among_others.cicc.command);
  EXPECT_EQ(alone.ptxas[0].command, among_others.ptxas[0].command);
}

TEST(NvccPlanTest, AnythingNewIsLeftToNvcc) {
  const auto with = [](const char* from, const char* to) {
    return refusal_of([&] { parse_nvcc_plan(replace_all(dry_run_for(""), from, to), "/keep"); });
  };
  EXPECT_EQ(with("ptxas", "tileas"), "the step tileas");
  EXPECT_EQ(with("-arch compute_80", "-arch compute_80 -olto /keep/k.ltoir"), "the files of cicc");
  EXPECT_EQ(with("A=b c", "A=$HOME"), "a $ in its arguments");
  EXPECT_EQ(with("'-fPIC'", "> log"), "a > in its arguments");
  EXPECT_EQ(with("#$ fatbinary", "# fatbinary"), "the steps of this toolkit");
  EXPECT_EQ(refusal_of([] { parse_nvcc_plan("#$ gcc -c a.cpp -o a.o", "/keep"); }),
            "a source that is not CUDA");
}

class NvccFlagsTest : public FolderTest {};

TEST_F(NvccFlagsTest, FlagsThatWriteOtherFilesAreFoundWhereverTheyStand) {
  write("options", "-O2 --keep");
  const auto refusal = [](const std::string& words, const Variables& env = {}) {
    const CommandLine line = with_hidden_flags({Driver::nvcc, tokens("nvcc " + words)}, env);
    const Flag* flag = line.find({Flag::Role::whole_call});
    return flag == nullptr ? "" : flag->name;
  };
  EXPECT_EQ(refusal("-v"), "-v");
  EXPECT_EQ(refusal("--options-file=" + path("options").string()), "--keep");
  EXPECT_EQ(refusal("", {{"NVCC_APPEND_FLAGS", "-O2 --time=t.csv"}}), "--time=t.csv");
  EXPECT_EQ(refusal("-Xptxas -v --keep-device-functions"), "");
}

}  // namespace
}  // namespace wheelgrid
