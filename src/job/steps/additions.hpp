#pragma once

#include "model/manifest.hpp"
#include "store/blobs.hpp"
#include "wheel/audit/contents.hpp"
#include "wheel/stamp.hpp"

namespace wheelgrid {

/// What a build found out about its torch. All empty if it had none.
struct TorchFacts {
  std::string version;
  std::string abi;
  std::string openmp;  // The soname of the one that it brings, if others can share that.
};

TorchFacts torch_facts_of(const Manifest& finish, const Blobs& blobs);

/// The pins and the bill of materials that the finish step puts into `wheel`, which is to be
/// `name`. `unrepaired` is that wheel as it was built. Throws Error for a pin that the build did
/// not have.
Additions additions_for(const Manifest& finish, const WheelName& name, const WheelContents& wheel,
                        const WheelContents& unrepaired, const Blobs& blobs);

}  // namespace wheelgrid
