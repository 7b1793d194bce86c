// The state of the process that every command relies on.
#pragma once

namespace dspk {

/// Before anything else.
void set_up_process();

/// Makes signals ask for a stop. Called again and again, since PoCL's compiler puts handlers in their place
/// that work only once.
void catch_signals();

}  // namespace dspk
