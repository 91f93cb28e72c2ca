/* A library with a copy of NVTX of its own, which shakes hands with the receiver a second time. */
#include <nvtx3/nvToolsExt.h>

void pop_in_plugin(const char* domain) { nvtxDomainRangePop(nvtxDomainCreateA(domain)); }
