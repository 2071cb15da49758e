"""Builds the chats of Gemini CLI and of Qwen Code."""

from tests.readers.logs.support import stamp

TOP = "11111111-2222-4333-8444-555555555555"


def response(name, output, call_id="c1"):
    return [{"functionResponse": {"id": call_id, "name": name, "response": {"output": output}}}]


def report(reason="GOAL", agent="scout"):
    return f"Subagent '{agent}' finished.\nTermination Reason: {reason}\nResult:\nIt is in parse.py."


class Gemini(list):
    def __init__(self, session=TOP, second=0, kind="main"):
        super().__init__(
            [{"sessionId": session, "projectHash": "f6", "startTime": stamp(second), "kind": kind}]
        )

    def says(self, second, text, kind="user"):
        self.append(
            {
                "id": f"u{second}-{len(self)}",
                "timestamp": stamp(second),
                "type": kind,
                "content": [{"text": text}],
            }
        )
        return self

    def answers(self, second, prompt, **tool):
        """With a tool, it is written three times."""
        tokens = {
            "input": prompt,
            "output": 20,
            "cached": 400,
            "thoughts": 15,
            "tool": 0,
            "total": prompt + 35,
        }
        message = {"id": f"g{second}", "timestamp": stamp(second), "type": "gemini", "content": "On it."}
        message |= {"tokens": tokens, "model": "gemini-2.5-pro"}
        self += [message, {"$set": {"lastUpdated": stamp(second)}}]
        if tool:
            asked = {"id": f"c{second}", "name": tool["name"], "args": tool["args"], "status": "scheduled"}
            done = asked | {"status": "success"} | tool
            self += [message | {"toolCalls": [asked]}, message | {"toolCalls": [done]}]
        return self


def invoking(reason="GOAL", **tool):
    given = {"agent_name": "scout", "prompt": "Find the parser."}
    call = {"name": "invoke_agent", "args": given, "timestamp": stamp(6), "agentId": "kid"}
    call |= {"result": response("invoke_agent", report(reason))} | tool
    context = "<session_context>\n- **Workspace Directories:**\n  - /repo\n</session_context>"
    return Gemini().says(0, context).says(0, "Fix the parser.").answers(1, 1000, **call).answers(8, 1200)


def scout(session="kid"):
    read = {"name": "read_file", "args": {"file_path": "/repo/parse.py"}, "timestamp": stamp(4)}
    log = Gemini(session, 2, "subagent").says(2, "Find the parser.")
    log.answers(3, 500, result=response("read_file", "def parse(): ..."), **read)
    return log.answers(
        5, 600, name="complete_task", args={"result": "It is in parse.py."}, timestamp=stamp(5)
    )


def gemini_family():
    return {"session.jsonl": invoking(), "session/kid.jsonl": scout()}


class Qwen(list):
    def __init__(self, agent=None, session="s1"):
        super().__init__()
        self.agent, self.session = agent, session

    def add(self, second, kind, parts=None, **fields):
        line = {"uuid": f"{self.agent}{len(self)}", "parentUuid": None, "sessionId": self.session}
        line |= {"timestamp": stamp(second), "type": kind, "cwd": "/repo", "version": "0.24.4"}
        line |= {"agentId": self.agent, "agentName": "scout", "isSidechain": True} if self.agent else {}
        line |= (
            {}
            if parts is None
            else {"message": {"role": "model" if kind == "assistant" else "user", "parts": parts}}
        )
        self.append(line | fields)
        return self

    def says(self, second, text, **fields):
        return self.add(second, "user", [{"text": text}], **fields)

    def event(self, second, name, agent=None, **fields):
        about = {"event.name": f"qwen-code.{name}", "prompt_id": f"s1#{agent}#0" if agent else "s1########0"}
        about |= {"subagent_name": "scout"} if agent and name == "api_response" else {}
        return self.add(second, "system", subtype="ui_telemetry", systemPayload={"uiEvent": about | fields})

    def served(self, second, prompt, agent=None):
        counts = {"input_token_count": prompt, "cached_content_token_count": 400, "output_token_count": 20}
        counts |= {"thoughts_token_count": 15, "total_token_count": prompt + 20}
        return self.event(second, "api_response", agent, model="qwen3-coder-plus", duration_ms=500, **counts)

    def answers(self, second, prompt, *parts):
        usage = {"promptTokenCount": prompt, "cachedContentTokenCount": 400, "candidatesTokenCount": 20}
        usage |= {"thoughtsTokenCount": 15, "totalTokenCount": prompt + 20}
        about = {} if self.agent else {"model": "qwen3-coder-plus", "contextWindowSize": 1_000_000}
        return self.add(second, "assistant", list(parts) or [{"text": "Done."}], usageMetadata=usage, **about)


def asks(name, call_id, **given):
    return {"functionCall": {"name": name, "args": given} | ({"id": call_id} if call_id else {})}


def qwen_root(call_id="c1", agent="scout-c1"):
    log = Qwen().says(0, "Fix the parser.").served(1, 1000)
    log.answers(1, 1000, asks("agent", call_id, subagent_type="scout", prompt="Find the parser."))
    log.served(3, 500, agent)
    log.event(
        4,
        "tool_call",
        agent,
        function_name="read_file",
        function_args={"file_path": "/repo/parse.py"},
        content_length=16,
    )
    log.served(5, 600, agent).add(6, "tool_result", response("agent", "It is in parse.py."))
    return log.served(8, 1200).answers(8, 1200)


def qwen_family():
    child = Qwen("scout-c1").says(2, "Find the parser.").answers(3, 500)
    child.add(3, "assistant", [asks("read_file", "r1", file_path="/repo/parse.py")])
    child.add(4, "tool_result", response("read_file", "def parse(): ...", "r1")).answers(5, 600)
    return {"chat.jsonl": qwen_root(), "subagents/agent-scout-c1.jsonl": child}
