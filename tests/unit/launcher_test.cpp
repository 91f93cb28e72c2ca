#include <gtest/gtest.h>

#include <map>
#include <stepprof/detail/recorder/config/launcher.hpp>

namespace stepprof::detail {
namespace {

using LauncherVariables = std::map<std::string, std::string>;

// Launchers from the outermost in: a later one's variables win.
Launch launched_by(std::initializer_list<LauncherVariables> launchers) {
  LauncherVariables all;
  for (const LauncherVariables& launcher : launchers) {
    for (const auto& [name, value] : launcher) all[name] = value;
  }
  return detect_launch([&all](const char* name) { return all[name]; });
}

std::string launch_text(std::initializer_list<LauncherVariables> launchers) {
  const Launch launch = launched_by(launchers);
  return std::to_string(launch.rank) + " of " + std::to_string(launch.world_size) + " in " + launch.job;
}

const LauncherVariables kSrun = {{"SLURM_JOB_ID", "4711"},
                                 {"SLURM_STEP_ID", "0"},
                                 {"SLURM_PROCID", "1"},
                                 {"SLURM_NTASKS", "16"},
                                 {"SLURM_STEP_NUM_TASKS", "2"}};
const LauncherVariables kOpenMpi = {
    {"OMPI_COMM_WORLD_RANK", "3"}, {"OMPI_COMM_WORLD_SIZE", "4"}, {"PMIX_NAMESPACE", "1312751617"}};
const LauncherVariables kTorchrun = {{"RANK", "5"},
                                     {"WORLD_SIZE", "8"},
                                     {"TORCHELASTIC_RUN_ID", "bert"},
                                     {"TORCHELASTIC_RESTART_COUNT", "0"},
                                     {"MASTER_PORT", "29500"}};
const LauncherVariables kPals = {{"PBS_JOBID", "81234.head"}, {"PALS_RANKID", "3"}, {"PALS_APID", "0b6f3c52-8d1e"}};
const LauncherVariables kMaster = {{"MASTER_ADDR", "resnet-master-0"}, {"MASTER_PORT", "23456"}};

LauncherVariables rank_variables(const char* rank, const char* size) { return {{"RANK", rank}, {"WORLD_SIZE", size}}; }

TEST(Launcher, ReadsEachLauncher) {
  EXPECT_EQ(launch_text({}), "-1 of 1 in ");
  EXPECT_EQ(launch_text({kSrun}), "1 of 2 in job4711");
  EXPECT_EQ(launch_text({kOpenMpi}), "3 of 4 in job1312751617");
  EXPECT_EQ(launch_text({kTorchrun}), "5 of 8 in jobbert");
  EXPECT_EQ(launch_text({kTorchrun, {{"TORCHELASTIC_RUN_ID", "none"}}}), "5 of 8 in job29500");
  EXPECT_EQ(launch_text({{{"PMI_RANK", "2"}, {"PMI_SIZE", "3"}, {"PMI_JOBID", "77"}}}), "2 of 3 in job77");
}

TEST(Launcher, ReadsIntelMpiPalsAndJsrun) {
  const LauncherVariables pmi = {{"PMI_RANK", "1"}, {"PMI_SIZE", "2"}};
  EXPECT_EQ(launch_text({pmi, {{"I_MPI_HYDRA_UUID", "9d540000-5bab-3c63"}}}), "1 of 2 in job9d540000");
  EXPECT_EQ(launch_text({kPals}), "3 of 0 in job81234");
  EXPECT_EQ(launch_text({{{"PMIX_RANK", "2"}, {"PMIX_NAMESPACE", "prterun@1"}}}), "2 of 0 in jobprterun@1");
  const LauncherVariables jsrun = {{"LSB_JOBID", "55120"}, {"JSM_NAMESPACE_RANK", "1"}, {"JSM_NAMESPACE_SIZE", "2"}};
  EXPECT_EQ(launch_text({jsrun, {{"LSB_JOBINDEX", "0"}}}), "1 of 2 in job55120");
  EXPECT_EQ(launch_text({jsrun, {{"LSB_JOBINDEX", "7"}}}), "1 of 2 in job55120_7");
}

TEST(Launcher, WorkersThatMeetAtAnAddressAreKnownByIt) {
  EXPECT_EQ(launch_text({rank_variables("1", "2"), kMaster}), "1 of 2 in job23456");
  EXPECT_NE(launched_by({rank_variables("1", "2"), kMaster}).token,
            launched_by({rank_variables("1", "2"), kMaster, {{"MASTER_ADDR", "bert-master-0"}}}).token);
  EXPECT_EQ(launch_text({rank_variables("0", "1"), kMaster}), "-1 of 1 in ");
}

TEST(Launcher, ALocalAddressStandsForThisMachine) {
  for (const char* address : {"localhost", "127.0.0.1", "::1"}) {
    EXPECT_EQ(launched_by({kTorchrun, {{"MASTER_ADDR", address}}}).token, "bert " + os::host_name() + " 29500");
  }
}

TEST(Launcher, WorkersThatATaskStartsHaveTheirOwnRanks) {
  const LauncherVariables pmi2 = {{"PMI_RANK", "1"}, {"PMI_SIZE", "2"}, {"PMI_JOBID", "4711.0"}};
  EXPECT_EQ(launch_text({kSrun, rank_variables("5", "8")}), "5 of 8 in job4711");
  EXPECT_EQ(launch_text({kSrun, pmi2, rank_variables("5", "8"), kMaster}), "5 of 8 in job4711");
  EXPECT_EQ(launch_text({kOpenMpi, rank_variables("7", "8")}), "7 of 8 in job1312751617");
  EXPECT_EQ(launch_text({kPals, rank_variables("7", "8"), kMaster}), "7 of 8 in job81234");
  // Each node of a Ray cluster is often a step of its own.
  EXPECT_EQ(launched_by({kSrun, rank_variables("5", "8"), kMaster}).token,
            launched_by({kSrun, {{"SLURM_STEP_ID", "1"}}, rank_variables("1", "8"), kMaster}).token);
}

TEST(Launcher, AStaleRankLosesToTheTasksOwn) {
  EXPECT_EQ(launch_text({rank_variables("0", "2"), kMaster, kSrun}), "1 of 2 in job4711");
  EXPECT_EQ(launch_text({rank_variables("0", "2"), kMaster, kOpenMpi}), "3 of 4 in job1312751617");
  EXPECT_EQ(launch_text({rank_variables("0", "4"), kMaster, kPals}), "3 of 4 in job81234");
  EXPECT_EQ(launched_by({rank_variables("0", "4"), kMaster, kPals}).token,
            launched_by({rank_variables("0", "4"), kMaster, kPals, {{"PALS_RANKID", "0"}}}).token);
}

TEST(Launcher, DoubtsVariablesThatSpeakOfRanksButGiveNone) {
  for (const LauncherVariables& variables :
       {rank_variables("", "4"), rank_variables("4", "4"), rank_variables("1", "")})
    EXPECT_NE(launched_by({variables}).doubt.find("STEPPROF_RANK"), std::string::npos);
  EXPECT_NE(launched_by({{{"LOCAL_RANK", "1"}}}).doubt, "");
  for (const LauncherVariables& variables :
       {rank_variables("", ""), rank_variables("0", "1"), rank_variables("captain", ""), kSrun})
    EXPECT_EQ(launched_by({variables}).doubt, "");
}

TEST(Launcher, TheInnermostGivesTheRankAndSlurmTheName) {
  EXPECT_EQ(launch_text({kSrun, kOpenMpi}), "3 of 4 in job4711");
  EXPECT_EQ(launch_text({kSrun, kTorchrun}), "5 of 8 in job4711");
  EXPECT_EQ(launch_text({kOpenMpi, kTorchrun}), "5 of 8 in jobbert");
}

TEST(Launcher, KeepsMpisJobWhenAWrapperExportsRank) {
  EXPECT_EQ(launch_text({kOpenMpi, {{"RANK", "3"}, {"WORLD_SIZE", "4"}}}), "3 of 4 in job1312751617");
}

TEST(Launcher, AProgramRunByABatchScriptItselfIsNoRank) {
  const LauncherVariables sbatch = {{"SLURM_JOB_ID", "4711"}, {"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "16"}};
  EXPECT_EQ(launch_text({sbatch}), "-1 of 1 in job4711");
  EXPECT_EQ(launch_text({sbatch, {{"SLURM_STEP_ID", "4294967290"}}}), "-1 of 1 in job4711");
  EXPECT_EQ(launch_text({sbatch, kSrun}), "1 of 2 in job4711");
}

TEST(Launcher, ARestartIsAnotherJob) {
  EXPECT_EQ(launched_by({kSrun, {{"SLURM_RESTART_COUNT", "2"}}}).job, "job4711_restart2");
  EXPECT_EQ(launched_by({kTorchrun, {{"TORCHELASTIC_RESTART_COUNT", "1"}}}).job, "jobbert_restart1");
}

TEST(Launcher, TheTokenIsSharedByRanksButNotByLaunchesInOneAllocation) {
  EXPECT_EQ(launched_by({kSrun}).token, launched_by({kSrun, {{"SLURM_PROCID", "0"}}}).token);
  EXPECT_NE(launched_by({kSrun}).token, launched_by({kSrun, {{"SLURM_STEP_ID", "1"}}}).token);
  EXPECT_NE(launched_by({kSrun, kOpenMpi}).token, launched_by({kSrun, kOpenMpi, {{"PMIX_NAMESPACE", "9"}}}).token);
}

TEST(Launcher, IgnoresVariablesThatAreNoRank) {
  for (const char* rank : {"", "captain", "-1", "4", "99999999999"}) {
    EXPECT_EQ(launch_text({{{"RANK", rank}, {"WORLD_SIZE", "4"}}}), "-1 of 1 in ");
  }
  EXPECT_EQ(launch_text({{{"RANK", "1"}}}), "-1 of 1 in ");
}

}  // namespace
}  // namespace stepprof::detail
