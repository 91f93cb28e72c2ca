# stepprof_xplane_proto: XProf's file format through the real libprotobuf, as <xplane.pb.h>. The SDK never links it.
find_package(Protobuf REQUIRED)

set(proto_source ${PROJECT_SOURCE_DIR}/tools/xplane.proto)
set(proto_dir ${PROJECT_BINARY_DIR}/proto)
file(MAKE_DIRECTORY ${proto_dir})
add_custom_command(
  OUTPUT ${proto_dir}/xplane.pb.cc ${proto_dir}/xplane.pb.h ${proto_dir}/xplane.descriptors
  COMMAND protobuf::protoc --proto_path=${PROJECT_SOURCE_DIR}/tools --cpp_out=${proto_dir}
          --descriptor_set_out=${proto_dir}/xplane.descriptors ${proto_source}
  DEPENDS ${proto_source}
  VERBATIM)

add_library(stepprof_xplane_proto STATIC ${proto_dir}/xplane.pb.cc)
target_include_directories(stepprof_xplane_proto SYSTEM PUBLIC ${proto_dir})
target_link_libraries(stepprof_xplane_proto PUBLIC protobuf::libprotobuf)
target_compile_options(stepprof_xplane_proto PRIVATE -w)
