#pragma once

#include "base/text.hpp"
#include "model/target.hpp"

namespace wheelgrid {

/// Whether the host's own binfmt_misc runs programs of `arch`, inside containers too.
bool host_emulates(Arch arch);

/// A command prefix under which programs of `arch` run through qemu. It registers qemu in a
/// binfmt_misc private to a new user namespace (Linux 6.7), which needs no root and leaves the host
/// alone; on an older kernel it is empty if the host emulates already. Otherwise throws.
Strings emulation_prefix(Arch arch);

}  // namespace wheelgrid
