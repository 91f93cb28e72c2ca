# Sets stepprof_release, such as 1.2.3, from the macros in stepprof/version.h.
set(stepprof_version_header ${CMAKE_CURRENT_LIST_DIR}/../include/stepprof/version.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${stepprof_version_header})
file(STRINGS ${stepprof_version_header} stepprof_release REGEX "^#define STEPPROF_VERSION_(MAJOR|MINOR|PATCH) ")
string(REGEX MATCHALL "[0-9]+" stepprof_release "${stepprof_release}")
list(JOIN stepprof_release . stepprof_release)
