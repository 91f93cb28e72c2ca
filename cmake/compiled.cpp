// The one file of stepprof::compiled.
#include <stepprof/implementation.hpp>
