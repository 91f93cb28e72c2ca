// The back end's copies of the program's sites. Records point to these and not into the module that holds the macro, so
// that module can be unloaded. Any thread may add a site, without a lock and without the program's allocator.
#pragma once

#include <atomic>
#include <new>
#include <stepprof/detail/front/record.hpp>
#include <stepprof/detail/os/memory.hpp>

namespace stepprof::detail {
inline namespace STEPPROF_DETAIL_BACKEND {

class SiteTable {
 public:
  // Returns the one copy of `site`, which lasts as long as the process. Sites that are alike share it, so reloading a
  // library takes no more memory.
  const Site* keep(const Site& site) noexcept { return find_or_add(site, false); }

  // Returns a site for a name that C code gave at run time, or null once there are kMaxRunTimeNames of those.
  const Site* keep_name(std::string_view name) noexcept {
    return find_or_add({name.data(), name.size(), "", 0, Kind::kCompute, false}, true);
  }

 private:
  static constexpr std::size_t kMaxRunTimeNames = 256;
  static constexpr std::size_t kMaxFileBytes = 1024;
  static constexpr std::size_t kBuckets = 1024;
  static constexpr std::size_t kArenaBytes = std::size_t{64} << 10U;
  static constexpr Site kOutOfMemory{"(out of memory)", 15, "", 0, Kind::kCompute, false};

  // The name and the file's path follow it in memory.
  struct Entry {
    Site site;
    const Entry* next;
  };

  // The head of a piece of zeroed memory that entries are cut from.
  struct Arena {
    std::atomic<std::size_t> used;
  };

  const Site* find_or_add(const Site& site, bool is_run_time_name) noexcept {
    const std::string_view name = std::string_view(site.name, site.name_size).substr(0, kMaxTextBytes);
    const std::string_view file = std::string_view(site.file).substr(0, kMaxFileBytes);
    std::atomic<const Entry*>& bucket = buckets_[(site.key + static_cast<std::uint64_t>(site.line)) % kBuckets];
    const Entry* first = bucket.load(std::memory_order_acquire);
    for (;;) {
      for (const Entry* entry = first; entry != nullptr; entry = entry->next) {
        const Site& kept = entry->site;
        if (kept.key == site.key && kept.line == site.line && kept.kind == site.kind && kept.is_step == site.is_step &&
            kept.file == file)
          return &kept;
      }
      if (is_run_time_name && run_time_names_.load(std::memory_order_relaxed) >= kMaxRunTimeNames) return nullptr;
      char* memory = allocate(sizeof(Entry) + name.size() + file.size() + 2);
      if (memory == nullptr) return &kOutOfMemory;
      char* own_name = memory + sizeof(Entry);
      char* own_file = own_name + name.copy(own_name, name.size()) + 1;
      file.copy(own_file, file.size());
      const Entry* added =
          new (memory) Entry{{own_name, name.size(), own_file, site.line, site.kind, site.is_step}, first};
      // If another thread has added an entry meanwhile, it may be for this site, so the search starts again.
      if (!bucket.compare_exchange_strong(first, added, std::memory_order_acq_rel)) continue;
      if (is_run_time_name) run_time_names_.fetch_add(1, std::memory_order_relaxed);
      return &added->site;
    }
  }

  // Returns null if memory has run out.
  char* allocate(std::size_t bytes) noexcept {
    bytes = (bytes + alignof(Entry) - 1) / alignof(Entry) * alignof(Entry);
    for (Arena* arena = arena_.load(std::memory_order_acquire);;) {
      const std::size_t at = arena != nullptr ? arena->used.fetch_add(bytes, std::memory_order_relaxed) : kArenaBytes;
      if (at + bytes <= kArenaBytes) return reinterpret_cast<char*>(arena) + at;
      void* memory = os::reserve_memory(kArenaBytes);
      if (memory == nullptr) return nullptr;
      auto* fresh = new (memory) Arena{{sizeof(Entry)}};
      if (arena_.compare_exchange_strong(arena, fresh, std::memory_order_acq_rel)) {
        arena = fresh;
      } else {
        os::release_memory(memory, kArenaBytes);
      }
    }
  }

  std::atomic<const Entry*> buckets_[kBuckets] = {};
  std::atomic<Arena*> arena_{nullptr};
  std::atomic<std::size_t> run_time_names_{0};
};

}  // namespace STEPPROF_DETAIL_BACKEND
}  // namespace stepprof::detail
