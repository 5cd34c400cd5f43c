"""Events as each host documents them."""

import json

NAMES = {
    "claude": "PreToolUse PostToolUse PostToolUseFailure Stop SessionEnd",
    "codex": "PreToolUse PostToolUse PostToolUse Stop SessionEnd",
    "gemini": "BeforeTool AfterTool AfterTool AfterAgent SessionEnd",
    "cursor": "preToolUse postToolUse postToolUseFailure stop sessionEnd",
}
MOMENTS = ("before", "after", "failed", "rest", "gone")


def event(host, moment, folder, **more):
    name = NAMES[host].split()[MOMENTS.index(moment)]
    fields = {"hook_event_name": name, "session_id": "s", "cwd": str(folder)}
    fields["transcript_path"] = "/logs/rollout-s.jsonl" if host == "codex" else "/logs/s.jsonl"
    if moment not in ("rest", "gone"):
        fields |= {"tool_name": "Bash", "tool_input": {"command": "make é"}}
        if host != "gemini":
            fields["tool_use_id"] = "call-1"
    if host == "codex" and moment != "gone":
        fields["turn_id"] = "t"
    if host == "gemini":
        fields["timestamp"] = moment
        if moment == "failed":
            fields["tool_response"] = {"error": {"message": "no"}}
    if host == "cursor":
        fields |= {"conversation_id": "s", "cursor_version": "3", "workspace_roots": [str(folder)]}
    return json.dumps(fields | more, ensure_ascii=False).encode()
