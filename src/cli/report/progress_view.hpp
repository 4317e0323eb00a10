#pragma once

#include <memory>

#include "matrix/schedule/observer.hpp"

namespace wheelgrid {

/// Shows a run on standard error. On a terminal each job at work has a line that is redrawn with
/// its step, time and last output; anywhere else, each event is one plain line.
std::unique_ptr<Observer> make_progress_view(bool may_redraw = true);

}  // namespace wheelgrid
