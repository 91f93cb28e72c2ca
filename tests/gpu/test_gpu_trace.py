"""What the profile says of each kernel, copy and call, and the pages that XProf makes of it."""

import re
from collections import Counter

import pytest

from gpu.rig import assert_gpu_page, cupti, scope_of
from harness.paths import ROOT
from harness.xprof import rows

GEMM = "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n"
RELU = "void net::relu<__half>(__half*, int)"
BACKWARD = "backward(float const*, float*)"


def flow(event) -> int:
    return event.stats["flow"] >> 2


def calls_by_flow(played) -> dict:
    return {flow(event): event for event in played.profile.host.events if "flow" in event.stats}


def assert_work_matches_script(played) -> None:
    scripted = sorted(played.script["work"], key=lambda work: work.begin)
    assert [event.ms for event in played.work] == pytest.approx([w.end - w.begin for w in scripted], rel=0.002)
    assert [event.begin_ms - played.work[0].begin_ms for event in played.work] == pytest.approx(
        [work.begin - scripted[0].begin for work in scripted], abs=0.05
    )


@pytest.mark.parametrize(
    ("release", "driver", "version"),
    [("11.8", 11080, 18), ("12", 12040, 22), ("13", 13000, 130001), ("13", 13050, 130500)],
)
def test_every_release_gives_every_kernel_copy_and_memset(play, xprof, release, driver, version):
    played = play(
        "synchronizing", STEPPROF_CUPTI=cupti(release), STANDIN_DRIVER_VERSION=driver, STANDIN_CUPTI_VERSION=version
    )
    assert_work_matches_script(played)
    assert_gpu_page(played, [xprof], range(12))
    first = played.work[:8]
    assert [event.name for event in first if "kernel_details" in event.stats] == [GEMM, RELU, BACKWARD, "f"]
    assert [event.stats["memcpy_details"] for event in first if "memcpy_details" in event.stats] == [
        f"num_bytes:{size}" for size in (4194304, 1024, 2048, 4)
    ]
    assert (played.count("launches"), played.count("kernels")) == (48, 48)
    assert cupti(release).name in played.count("source")


def test_the_kernel_stats_page(play, viewers):
    played = play("synchronizing")
    for viewer in viewers:
        kernels = {row["kernel_name"]: row for row in rows(viewer.page("kernel_stats", played.file))}
        assert set(kernels) == {GEMM, RELU, BACKWARD, "f"}
        backward = kernels[BACKWARD]
        assert (backward["grid_dim"], backward["block_dim"]) == ("64,1,1", "32,4,2")
        assert (backward["registers_per_thread"], backward["shmem_bytes"]) == (40, 4096 + 65536)
        assert (backward["occurrences"], backward["total_duration_us"]) == (12, pytest.approx(48000, rel=0.002))
        assert backward["op_name"] == "backward"
        # Three blocks fit a multiprocessor: by shared memory for one kernel, by registers for the other.
        assert backward["occupancy_pct"] == pytest.approx(100 * 3 * 256 / 2048)
        assert kernels[GEMM]["occupancy_pct"] == pytest.approx(100 * 3 * 128 / 2048, abs=0.06)
        assert kernels[GEMM]["grid_dim"] == "8,4,2"


def test_the_share_of_16_bit_compute_includes_bf16(play, viewers):
    played = play("synchronizing")
    for viewer in viewers:
        figures = viewer.page("overview_page", played.file)[0]["p"]
        assert float(figures["device_compute_16bit_percent"].rstrip("%")) == pytest.approx(100 * 3 / 8, abs=0.2)


def test_the_op_stats_page_charges_kernels_to_their_scopes(play, xprof):
    table = rows(xprof.page("framework_op_stats", play("synchronizing").file)[0])
    on_gpu = {row["operation"]: row["total_self_time"] / 12000 for row in table if row["host_or_device"] == "Device"}
    assert [on_gpu[name] for name in ("layer", "forward", "backward")] == pytest.approx([2, 1, 4.25], rel=0.002)


def test_scopes_have_a_line_on_the_gpu_that_spans_their_work(play):
    played = play("synchronizing")
    scopes = [event for event in played.profile.gpus[0].line("Scopes") if event.name != "step"]
    assert Counter(scope.name for scope in scopes) == {"forward": 12, "layer": 12, "backward": 12}
    forward, layer = scopes[:2]
    gemm, relu = played.work[1:3]
    assert (layer.name, layer.begin_ms, layer.ms, layer.stats["index"]) == ("layer", gemm.begin_ms, gemm.ms, 3)
    assert (forward.begin_ms, forward.ms) == pytest.approx((gemm.begin_ms, relu.begin_ms + relu.ms - gemm.begin_ms))


def test_launches_and_waits_show_on_the_host_with_an_arrow_to_their_work(play):
    played = play("synchronizing")
    calls = calls_by_flow(played)
    assert [calls[flow(event)].name for event in played.work[:8]] == [
        "cudaMemcpyAsync",
        "cuLaunchKernel",
        "cudaLaunchKernel",  # With a driver call inside it; the outer one is the launch.
        "cudaMemsetAsync",
        "cudaLaunchKernel",
        "cudaLaunchKernel",
        "cudaMemcpyAsync",
        "cudaMemcpyAsync",
    ]
    assert len({flow(event) for event in played.work}) == len(played.work)
    assert all(calls[flow(event)].begin_ms <= event.begin_ms for event in played.work)
    assert len(played.profile.host.named("cudaStreamSynchronize")) == 12
    assert not [event.name for event in played.profile.host.recorded if event.name.startswith(("cuCtx", "cuDevice"))]


def test_the_trace_viewer_draws_the_arrows(play, xprof):
    events = xprof.page("trace_viewer@", play("synchronizing").file, resolution=0)["traceEvents"]
    starts = {event["bind_id"] for event in events if event.get("flow_out")}
    ends = {event["bind_id"] for event in events if event.get("flow_in")}
    assert starts == ends
    assert len(ends) == 12 * 8


def test_launches_from_other_threads(play, viewers):
    played = play("other_threads")
    assert_gpu_page(played, viewers, range(8))
    assert [(event.stats["launched_in_step"], scope_of(event)) for event in played.work] == [
        (n, name) for n in range(8) for name in ("forward()", "autograd", "update()")
    ]
    calls = calls_by_flow(played)
    assert len({calls[flow(event)].line for event in played.work[:3]}) == 3


def test_each_gpu_has_its_own_work_and_properties(play):
    played = play("two_gpus")
    for device, gpu in enumerate(played.profile.gpus):
        assert [event.ms for event in gpu.named("train(float*)")] == pytest.approx([(4, 6)[device]] * 10, rel=0.002)
        assert [event.name.split("(")[0] for event in gpu.line("Stream #20")] == [
            "ncclDevKernel_AllReduce_Sum_bf16_RING_LL"
        ] * 10
        assert gpu.stats["gpu_device_name"] == f"Stand-in H100 number {device}"
        assert (gpu.stats["core_count"], gpu.stats["clock_rate"], gpu.stats["memory_size"]) == (132, 1980000, 80 << 30)
        assert gpu.stats["memory_bandwidth"] == pytest.approx(3.35e12, rel=0.01)
    peer_copies = [event for event in played.profile.gpus[1].events if "memcpy_details" in event.stats]
    assert [calls_by_flow(played)[flow(event)].name for event in peer_copies] == ["cudaMemcpyPeerAsync"] * 10


def test_any_kernel_name_is_safe(play, viewers):
    played = play("odd_names")
    assert_gpu_page(played, viewers, range(8))
    assert_work_matches_script(played)
    assert all(event.name for event in played.work)
    assert "<script>alert(1)</script>" in {event.name for event in played.work}


def test_the_profile_names_the_release_that_wrote_it(play):
    numbers = re.findall(
        r"^#define STEPPROF_VERSION_[A-Z]+ (\d+)$", (ROOT / "include/stepprof/version.h").read_text(), re.M
    )
    assert len(numbers) == 3
    assert play("synchronizing").profile.host.stats["stepprof_writer_version"] == ".".join(numbers)
