// What the parts of one session share.
#pragma once

#include <stepprof/detail/capture/mailbox.hpp>
#include <stepprof/detail/capture/notices.hpp>
#include <stepprof/detail/capture/step_ledger.hpp>
#include <string>
#include <utility>

namespace stepprof::detail {

struct Context {
  Context(Sources& process_sources, Settings session_settings)
      : sources(process_sources),
        settings(std::move(session_settings)),
        notices(settings.world_size > 1 || settings.has_peers ? "rank " + std::to_string(settings.rank) + ": " : "") {}

  StepSignals signals;
  Sources& sources;
  const Settings settings;
  Notices notices;
  ChunkMeter meter{0};  // Before the mailbox, which holds chunks.
  Mailbox mailbox;
};

}  // namespace stepprof::detail
