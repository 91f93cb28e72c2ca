"""Asks NVIDIA's libcupti, in a process of its own, about buffers and call numbers. It needs no driver up to 13.1."""

import ctypes
import json
import sys

END_OF_BUFFER = 12


def record_offsets(cupti: ctypes.CDLL, text: str) -> list[int]:
    data = bytes.fromhex(text)
    buffer = (ctypes.c_uint64 * (len(data) // 8)).from_buffer_copy(data)
    record = ctypes.c_void_p()
    offsets = []
    while (code := cupti.cuptiActivityGetNextRecord(buffer, ctypes.c_size_t(len(data)), ctypes.byref(record))) == 0:
        offsets.append(record.value - ctypes.addressof(buffer))
    assert code == END_OF_BUFFER, code
    return offsets


def call_name(cupti: ctypes.CDLL, domain: int, number: int) -> str:
    name = ctypes.c_char_p()
    assert cupti.cuptiGetCallbackName(domain, number, ctypes.byref(name)) == 0
    return name.value.decode()


if __name__ == "__main__":
    library = ctypes.CDLL(sys.argv[1])
    question = json.load(sys.stdin)
    answer = {
        "offsets": [record_offsets(library, text) for text in question["buffers"]],
        "names": [call_name(library, *call) for call in question["calls"]],
    }
    json.dump(answer, sys.stdout)
