// The one list of settings. Options, the variables, their messages and the manual's check all follow from it.
//
// To add one, append a row here, and write its read_<name>() in recorder/config/settings.hpp. Modules of different
// releases pass settings by position, so rows never move.
#pragma once

// ROW(type, name, default). Empty text means the default that the comment gives.
#define STEPPROF_DETAIL_SETTINGS(ROW)                                                                      \
  ROW(std::string, logdir, )             /* The log folder: "stepprof-logs". */                            \
  ROW(std::string, steps, )              /* Which steps to capture, such as "10:60": all, until stop(). */ \
  ROW(std::string, run, )                /* The run's name: from the launcher, else the time. */           \
  ROW(int, rank, -1)                     /* This process's rank. -1: from the launcher. */                 \
  ROW(std::int64_t, max_events, 1000000) /* The most events that a capture keeps. */                       \
  ROW(std::int64_t, max_mb, 256)         /* The most memory that stepprof uses, in MiB. */                 \
  ROW(std::string, summary, )            /* "text", or "off". */                                           \
  ROW(std::string, gpu, )                /* "auto", or "off". */                                           \
  ROW(std::string, cupti, )              /* A path to libcupti: searched for. */                           \
  ROW(std::string, stacks, )             /* "auto", "signal" or "off". */                                  \
  ROW(bool, gpu_detach, false)           /* Whether to finalize CUPTI after a capture. */                  \
  ROW(double, peak_tflops, 0)            /* One device's peak. 0: from stepprof's table. */                \
  ROW(std::string, curves, )             /* "auto", or "off". */
