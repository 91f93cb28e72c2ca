import pytest


@pytest.fixture(autouse=True)
def sanitizer_options(monkeypatch):
    """A finding ends the program with a code that no test expects, even where the program has chosen its own."""
    monkeypatch.setenv("ASAN_OPTIONS", "exitcode=66:detect_stack_use_after_return=1")
    monkeypatch.setenv("UBSAN_OPTIONS", "exitcode=66:print_stacktrace=1")
    monkeypatch.setenv("TSAN_OPTIONS", "exitcode=66:halt_on_error=1:atexit_sleep_ms=0")
