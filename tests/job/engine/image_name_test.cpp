#include "job/engine/image_name.hpp"

#include <cstdlib>

#include "job/engine/engine.hpp"
#include "support/fixture.hpp"

namespace wheelgrid {
namespace {

TEST(ImageNameTest, ADigestHasItsRepositorysFullName) {
  EXPECT_EQ(digest_for("docker.io/nvidia/cuda:12", {"other/cuda@d:1", "nvidia/cuda@d:2"}),
            "docker.io/nvidia/cuda@d:2");
  EXPECT_EQ(digest_for("docker.io/debian:12", {"debian@d:1"}), "docker.io/library/debian@d:1");
  EXPECT_EQ(digest_for("debian", {"docker.io/library/debian@d:1"}), "docker.io/library/debian@d:1");
  EXPECT_EQ(digest_for("fedora:41", {"example.org/fedora@d:1"}), "example.org/fedora@d:1");
  EXPECT_EQ(digest_for("debian:12@d:2", {"debian@d:1"}), "docker.io/library/debian@d:2");
  EXPECT_EQ(digest_for("host:5000/a:b", {"host:5000/a@d:1"}), "host:5000/a@d:1");
}

TEST(ImageNameTest, AnotherRegistrysDigestAndAMadeUpOneDoNotCount) {
  EXPECT_EQ(digest_for("example.org/nvidia/cuda:12", {"nvidia/cuda@d:1"}), "");
  EXPECT_EQ(digest_for("mine", {"localhost/mine@d:1"}), "");
}

using ImageEngineTest = FolderTest;

TEST_F(ImageEngineTest, OneTagOfTheContainerdStoreServesBothArchitectures) {
  // What docker 28.5 answers.
  write("bin/docker", R"(#!/bin/sh
    case $* in
      *--platform=linux/arm64*:both) echo arm64 ;;
      *--platform*) exit 1 ;;
      *) echo sha256:index amd64 team/image@sha256:index ;;
    esac)");
  fs::permissions(path("bin/docker"), fs::perms::owner_all);
  const std::string old_path = host_variable("PATH");
  ::setenv("PATH", path("bin").c_str(), 1);
  const auto docker = make_image_engine("docker");
  const auto both = docker->find_image("team/image:both", Arch::aarch64, {}).value_or(ImageLock());
  EXPECT_EQ(both.id + ' ' + both.digest, "sha256:index docker.io/team/image@sha256:index");
  EXPECT_FALSE(docker->find_image("team/image:one", Arch::aarch64, {}));
  ::setenv("PATH", old_path.c_str(), 1);
}

}  // namespace
}  // namespace wheelgrid
