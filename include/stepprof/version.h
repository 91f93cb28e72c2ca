/* The release of stepprof, for C and C++. CMake reads these three numbers too, so this is the one place to raise them.
 */
#ifndef STEPPROF_VERSION_H
#define STEPPROF_VERSION_H

#define STEPPROF_VERSION_MAJOR 0
#define STEPPROF_VERSION_MINOR 2
#define STEPPROF_VERSION_PATCH 0

#define STEPPROF_DETAIL_QUOTE_NOW(text) #text
#define STEPPROF_DETAIL_QUOTE(text) STEPPROF_DETAIL_QUOTE_NOW(text)

/* The same as a string literal, such as "1.2.3". */
#define STEPPROF_VERSION_STRING                 \
  STEPPROF_DETAIL_QUOTE(STEPPROF_VERSION_MAJOR) \
  "." STEPPROF_DETAIL_QUOTE(STEPPROF_VERSION_MINOR) "." STEPPROF_DETAIL_QUOTE(STEPPROF_VERSION_PATCH)

#endif
