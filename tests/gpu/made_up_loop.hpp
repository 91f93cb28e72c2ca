// Writes a GPU loop down as a program would run it, with no time passing. Times are in milliseconds.
#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <gpu/recorded_job.hpp>
#include <stepprof/detail/analysis/print/banners.hpp>
#include <stepprof/detail/analysis/summarize.hpp>

namespace stepprof::detail::gpu {

class MadeUpLoop : public testing::Test {
 protected:
  static constexpr const char* kHalfGemm = "sm90_xmma_gemm_bf16bf16_bf16f32";

  MadeUpLoop() { job_.catalogue.describe("made up", {{"NVIDIA H100 80GB HBM3"}}); }

  static Nanos nanos(double ms) { return std::llround(ms * kMillisecond); }
  static double ms(double nanos) { return nanos / kMillisecond; }

  // They are numbered from 1, so none is a job's first.
  template <class Body>
  void steps(int count, Body body) {
    for (int n = 1; n <= count; ++n) {
      const Nanos begin = now_;
      body();
      job_.add_step(n, begin, now_);
    }
  }

  template <class Body>
  Event& scope(const char* name, Body body, Kind kind = Kind::kCompute) {
    const Nanos begin = now_;
    body();
    return job_.add_scope(name, kind, begin, now_);
  }

  void compute(double ms) { now_ += nanos(ms); }
  void input(double ms) {
    scope(
        "load", [&] { compute(ms); }, Kind::kInput);
  }

  // Returns its correlation id. It takes 5 us unless `until` is later.
  std::uint32_t call(const char* name, Nanos until = -kForever, std::uint32_t id = 0) {
    const Nanos begin = std::exchange(now_, std::max(now_ + 5 * kMicrosecond, until));
    Operation call = timed(begin, now_, name, id != 0 ? id : ++last_id_);
    call.is_call = true;
    call.role = role_of_call(name);
    call.lane = RecordedJob::kMainThread;
    job_.add(call);
    return call.correlation;
  }

  // It runs once the stream is free, and `delay_ms` have passed.
  Operation work(const char* name, double ms, std::uint32_t id, double delay_ms = 0) {
    const Nanos begin = std::max(free_at_, now_ + nanos(delay_ms));
    free_at_ = begin + nanos(ms);
    return timed(begin, free_at_, name, id);
  }

  void launch(double ms, const char* kernel = kHalfGemm, double delay_ms = 0) {
    job_.add(work(kernel, ms, call("cudaLaunchKernel"), delay_ms));
  }

  // The call waits for the stream, and then for `blocks_ms`, of which the last `ms` are the GPU's.
  void blocking_copy(WorkType type, double ms, double blocks_ms, const char* function = "cudaMemcpyAsync") {
    free_at_ = std::max(free_at_, now_) + nanos(blocks_ms - ms);
    Operation copy = work("copy", ms, last_id_ + 1);
    copy.work_type = type;
    copy.is_pageable = contains(function, "Async");
    job_.add(copy);
    call(function, free_at_);
  }

  void synchronize() { call("cudaStreamSynchronize", free_at_ + 5 * kMicrosecond); }

  const Summary& summary() {
    if (!summary_) {
      trace_ = job_.decode();
      summary_ = summarize(trace_, analyze(trace_));
    }
    return *summary_;
  }

  double spent(Activity activity) { return ms(summary().spent_ns[activity]); }

  // Those about the GPU, in order.
  std::vector<std::string> codes() {
    std::vector<std::string> all;
    for (const Finding& finding : summary().findings) {
      if (starts_with(finding.code, "gpu-")) all.push_back(finding.code);
    }
    return all;
  }

  Finding finding(const char* code) {
    const Finding* found = finding_with(summary().findings, code);
    return found != nullptr ? *found : Finding{"none", ""};
  }
  double saves(const char* code) { return ms(finding(code).saves_ns.value_or(0)); }

  RecordedJob job_;
  Trace trace_;
  Nanos now_ = 0;
  Nanos free_at_ = -kForever;

 private:
  Operation timed(Nanos begin, Nanos end, const char* name, std::uint32_t id) {
    Operation operation;
    operation.is_valid = true;
    operation.stamp = RecordedJob::stamp_of(begin);
    operation.duration = static_cast<std::uint64_t>(end - begin);
    operation.name = job_.catalogue.number_of(name);
    operation.correlation = id;
    operation.lane = 7;
    return operation;
  }

  std::uint32_t last_id_ = 0;
  std::optional<Summary> summary_;
};

}  // namespace stepprof::detail::gpu
