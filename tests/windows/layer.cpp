// A DLL with scopes alone.
#include <stepprof/scope.hpp>

extern "C" void run() { STEPPROF_SCOPE("in a DLL"); }
