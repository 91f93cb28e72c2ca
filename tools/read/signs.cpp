#include "read/signs.hpp"

#include "read/vocabulary.hpp"
#include "support/strings.hpp"

namespace stepprof::detail::command {
namespace {

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// `op` is what follows "aten::". A name that ends in an underscore changes its argument in place.
Signs signs_of_pytorch_op(std::string_view op) {
  if (is_one_of(op, {"linear", "addmm", "mm", "bmm", "mv", "matmul", "einsum", "embedding", "embedding_bag"}) ||
      starts_with_any(op, {"conv", "lstm", "gru", "rnn_", "scaled_dot_product"})) {
    return sign::kLayer;
  }
  if (starts_with_any(op, {"_foreach_", "_fused_"}) && ends_with(op, "_")) return sign::kArithmetic | sign::kFused;
  return is_one_of(op, {"add_", "sub_", "mul_", "div_", "copy_", "lerp_", "addcmul_", "addcdiv_"}) ? sign::kArithmetic
                                                                                                   : 0;
}

// Traces from 2021 have only the node's own name, such as "AddmmBackward".
bool is_autograd_node(std::string_view name) {
  return starts_with(name, "autograd::engine::evaluate_function") || ends_with(name, "::AccumulateGrad") ||
         (ends_with_any(name, {"Backward", "Backward0", "Backward1"}) && !contains_any(name, {" ", ":"}));
}

// `path` is the op's place in a graph, and is empty for an eager op.
Signs signs_of_tensorflow_op(std::string_view path, std::string_view type) {
  if (is_input_name(type)) return sign::kFetch;
  if (contains_any(path, {"gradient_tape/", "gradients/"}) || ends_with_any(type, {"Grad", "GradV2", "GradV3"}) ||
      contains_any(type, {"Backprop", "___backward_"})) {
    return sign::kGradient;
  }
  if (type == "AssignSubVariableOp" || type == "ResourceScatterSub" ||
      starts_with_any(type, {"ResourceApply", "ResourceSparseApply"})) {
    return sign::kUpdate;
  }
  if (contains_any(type, {"MatMul", "Conv2D", "Conv3D", "Einsum", "ResourceGather", "CudnnRNN"})) return sign::kLayer;
  return is_one_of(type, {"AssignVariableOp", "AssignAddVariableOp"}) ? sign::kArithmetic : 0;
}

// Outside jit, JAX calls each primitive as a function of its own.
Signs signs_of_jax_call(std::string_view name) {
  const std::string function = program_of_call(name);
  if (is_one_of(function, {"matmul", "dot", "dotgeneral", "einsum", "convgeneraldilated"})) return sign::kLayer;
  return is_one_of(function, {"subtract", "multiply"}) ? sign::kArithmetic : 0;
}

}  // namespace

Signs signs_of_event(std::string_view name) {
  if (is_optimizer_step(name)) return sign::kUpdate;
  if (starts_with(name, "aten::")) return signs_of_pytorch_op(name.substr(name.find("::") + 2));
  if (is_autograd_node(name)) return sign::kGradient;
  if (starts_with(name, "Torch-Compiled Region")) return sign::kArithmetic | sign::kFused;
  if (is_jax_call(name)) return signs_of_jax_call(name);
  if (name == "tf.function-graph_building" || ends_with_any(name, {"Client::Compile", "(dynamo_timed)"}))
    return sign::kCompile;
  if (starts_with(name, "$ad.py:") && contains(name, " backward_pass")) return sign::kGradient;
  if (starts_with(name, kEagerOpPrefix)) return signs_of_tensorflow_op({}, name.substr(kEagerOpPrefix.size()));
  if (!is_graph_op(name)) return 0;
  return signs_of_tensorflow_op(name.substr(0, name.rfind(':')), name.substr(name.rfind(':') + 1));
}

Signs signs_of_program(std::string_view hlo_proto) {
  Signs signs = 0;
  if (contains_any(hlo_proto, {"transpose(jvp", "gradient_tape/"})) signs |= sign::kGradient;
  if (contains_any(hlo_proto, {"AssignSubVariableOp", "ResourceApply"})) signs |= sign::kUpdate;
  if (contains_any(hlo_proto, {"dot_general", "conv_general", "MatMul", "Conv2D"})) signs |= sign::kLayer;
  return signs;
}

}  // namespace stepprof::detail::command
