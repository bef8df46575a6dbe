// Letting go of the GIL, in a way that survives the interpreter's exit.
#pragma once

namespace manifill {

class ReleasedGil {
 public:
  ReleasedGil();
  ReleasedGil(const ReleasedGil&) = delete;
  ~ReleasedGil();

  // Runs Python's signal handlers, and reports the progress of long work.
  static void throw_if_interrupted();
};

}  // namespace manifill
