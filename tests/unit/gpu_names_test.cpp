// What the GPU layer concludes from the names of kernels and calls, for more spellings than a scenario can play.
#include <gtest/gtest.h>

#include <stepprof/detail/gpu/arrivals.hpp>
#include <stepprof/detail/trace/kernels.hpp>

namespace stepprof::detail {

TEST(KernelNames, Tell16BitPrecision) {
  for (const char* name :
       {"ampere_fp16_s16816gemm_fp16_128x128_ldg8_f2f_stages_32x5_tn", "volta_h884gemm_64x64_ldg8_nn",
        "sm90_xmma_gemm_f16f16_f16f32_f32_tn_n", "ampere_bf16_s16816gemm_bf16_256x128",
        "nvjet_tst_128x256_64x4_2x1_v_bz_TNT", "void relu<__nv_bfloat16>(__nv_bfloat16*)",
        "void at::native::elementwise_kernel<c10::Half>(int)", "void gemm<cutlass::half_t>()"}) {
    EXPECT_TRUE(is_16_bit_name(name)) << name;
  }
  for (const char* name : {"ampere_sgemm_128x64_nn", "sm90_xmma_gemm_f32f32_tf32f32_f32_nn_n", "relu(float*, int)",
                           "void cutlass::Kernel<cutlass_80_tensorop_s1688gemm_128x128_16x5_nn_align4>(Params)"}) {
    EXPECT_FALSE(is_16_bit_name(name)) << name;
  }
}

TEST(KernelNames, TellCollectives) {
  EXPECT_TRUE(is_collective_name(readable_kernel_name("_Z22ncclDevKernel_SendRecvP11ncclDevComm")));
  EXPECT_TRUE(is_collective_name("void ncclSymDevKernel<float>(Args)"));
  EXPECT_FALSE(is_collective_name("pack_for_nccl(float*)"));
}

TEST(CallNames, TellWhatLaunchesQueuesOrWaits) {
  using gpu::CallRole;
  const std::pair<const char*, CallRole> calls[] = {
      {"cudaLaunchKernelExC", CallRole::kLaunch},
      {"__cudaLaunchKernel", CallRole::kLaunch},
      {"cuLaunchKernelEx_ptsz", CallRole::kLaunch},
      {"cuLaunchCooperativeKernel", CallRole::kLaunch},
      {"cuGraphLaunch", CallRole::kLaunch},
      {"cudaLaunchHostFunc", CallRole::kOther},
      {"cuMemcpyHtoDAsync", CallRole::kQueue},
      {"cuMemsetD32Async", CallRole::kQueue},
      {"cudaGraphAddMemcpyNode", CallRole::kOther},
      {"cudaDeviceSynchronize", CallRole::kWait},
      {"cuStreamSynchronize_ptsz", CallRole::kWait},
      {"cudaStreamWaitEvent", CallRole::kOther},
      {"cudaStreamBeginCaptureToGraph", CallRole::kBeginCapture},
      {"cuStreamEndCapture", CallRole::kEndCapture},
      {"cudaStreamIsCapturing", CallRole::kOther},
  };
  for (const auto& [name, role] : calls) EXPECT_EQ(gpu::role_of_call(name), role) << name;
}

}  // namespace stepprof::detail
