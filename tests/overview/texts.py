"""Text that could upset a file, a page or a terminal, and a run that uses it everywhere."""

MARKUP = "<script>document.title='ran'</script><img id=injected src=x>"

# What is given, and what the profile should show.
HOSTILE = {
    b"bad \xff\xc0\xaf utf-8 \xed\xa0\x80": "bad \ufffd\ufffd\ufffd utf-8 \ufffd\ufffd\ufffd",
    b"nul\0inside": "nul\ufffdinside",
    b"\"quotes\" 'and' \\ back": "\"quotes\" 'and' \\ back",
    MARKUP.encode(): MARKUP,
    b"\x1b[2J\nstepprof: forged\r\t": "\x1b[2J\nstepprof: forged\r\t",
    b"%s%n{}#a=1,b=2#": "%s%n{}#a=1,b=2#",
    b"a::b<c>:Type": "a::b<c>:Type",
    "größe 日本 🙂".encode(): "größe 日本 🙂",
    b"x" * 2**20: "x" * 256,
}

# Names of events and of their arguments that mean something to XProf.
XPROF_WORDS = """
train train_batch test TraceContext SessionRun FunctionRun EagerExecute EagerKernelExecute ExecutorState::Process
ExecutorDoneCallback IteratorGetNext IteratorGetNextOp::DoCompute Iterator Iterator::Prefetch PrefetchProduce
PrefetchConsume MemcpyHToD MemcpyDToH MemoryAllocation MemoryDeallocation KernelLaunch ForOp WhileOp-EvalCond
ThreadpoolListener::Record IDLE compute group_id step_name step_num step_id iter_num id parent_id _r _pt _p _ct _c _a
_src flow long_name tf_op hlo_op level correlation_id kernel_details is_eager producer_type program_id flops
bytes_accessed raw_bytes_accessed is_async device_id _ipl_stage_name selected_group_ids
""".split()  # noqa: SIM905


def run_with_texts(run, texts, **variables):
    for number, text in enumerate(texts):
        (run.folder / f"text{number}").write_bytes(text)
    return run("loops", "texts", *(f"text{number}" for number in range(len(texts))), **variables)
