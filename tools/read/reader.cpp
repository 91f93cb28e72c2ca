#include "read/reader.hpp"

#include "read/kineto/kineto.hpp"
#include "read/xplane/xplane_reader.hpp"

namespace stepprof::detail::command {

const Reader& reader_of(Format format) {
  static const XplaneReader xplane;
  static const KinetoReader kineto;
  switch (format) {
    case Format::kKineto:
      return kineto;
    case Format::kXplane:
      break;
  }
  return xplane;
}

}  // namespace stepprof::detail::command
