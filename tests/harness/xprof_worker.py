"""Runs inside one viewer's environment, and answers each line {"tool", "files", "options"} with that page's JSON."""

import json
import os
import sys

# The viewer's native code prints too.
answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

from xprof.convert import raw_to_tool_data  # noqa: E402

for line in sys.stdin:
    request = json.loads(line)
    options = {"use_saved_result": False} | request["options"]
    data, _ = raw_to_tool_data.xspace_to_tool_data(request["files"], request["tool"], options)
    try:
        page = json.loads(data or "null")
    except ValueError:
        page = None
    print(json.dumps(page), file=answers, flush=True)
