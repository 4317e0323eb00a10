#include "engine/image_name.hpp"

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

}  // namespace
}  // namespace wheelgrid
