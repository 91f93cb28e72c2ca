// The job's event file, which only grows. It is open only during a write, since the program may close any descriptor.
#pragma once

#include <stepprof/detail/recorder/store/log_folder.hpp>
#include <stepprof/detail/sources/curves/event_records.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

class CurveFile {
 public:
  CurveFile(const LogFolder& folder, String host) : folder_(folder), host_(std::move(host)) {}

  // Queues records for the next flush(). While the file cannot be written, the queue is limited.
  void add(const String& records) {
    constexpr std::size_t kMostWaiting = kMebibyte / 2;
    if (waiting_.size() < kMostWaiting) waiting_ += records;
  }

  // Returns an errno value. A write that was cut short is repeated in the same place with the same bytes, so readers,
  // who wait at a record that is not whole, never meet a wrong one.
  int flush(double unix_seconds) {
    if (waiting_.empty()) return 0;
    int error = path_.empty() ? ENOENT : write(os::OpenMode::kExisting);
    if (error == ENOENT) error = begin_file(unix_seconds);
    return error;
  }

 private:
  int begin_file(double unix_seconds) {
    const String run = folder_.path(log_names::kCurvesFolder) + '/' + folder_.job();
    if (const int error = os::make_folders(run)) return error;
    // TensorBoard reads a run's files in the order of their names.
    path_ = run + "/events.out.tfevents." + decimal(static_cast<std::int64_t>(unix_seconds)) + '.' + host_ + '.' +
            decimal(os::process_id());
    waiting_.insert(0, head_waits_ ? String() : curves::first_record(unix_seconds));
    head_waits_ = true;
    size_ = 0;
    return write(os::OpenMode::kCreate);
  }

  int write(os::OpenMode mode) {
    os::NewFile file(path_, mode);
    file.write_at(size_, waiting_);
    if (const int error = file.close()) return error;
    size_ += waiting_.size();
    waiting_.clear();
    head_waits_ = false;
    return 0;
  }

  const LogFolder& folder_;
  String host_;
  String path_;
  std::uint64_t size_ = 0;  // The size of the records that are known to be completely written.
  String waiting_;
  bool head_waits_ = false;  // Whether waiting_ begins with the file's first record.
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
