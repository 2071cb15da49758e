"""A scripted Chat Completions server with a ledger, and projects that call it."""

import json
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from textwrap import dedent

PYDANTIC_AI = """
from pydantic_ai import Agent

lead = Agent("openai-chat:gpt-4.1", name="lead")
reader = Agent("openai-chat:gpt-4.1", name="reader")

@lead.tool_plain
async def ask_reader(input: str) -> str:
    return (await reader.run(input)).output

def answer(question):
    return lead.run_sync(question).output
"""
OPENAI_AGENTS = """
import agents

agents.set_default_openai_api("chat_completions")
agents.set_trace_processors([])  # no upload to OpenAI
reader = agents.Agent(name="reader", model="gpt-4.1")
lead = agents.Agent(name="lead", model="gpt-4.1", tools=[reader.as_tool("ask_reader", "Ask the reader.")])

def answer(question):
    return agents.Runner.run_sync(lead, question).final_output
"""
# A model call traced by hand, for the tests that need no framework.
BY_HAND = """
from opentelemetry import trace

def span(name="chat", **more):
    counts = {"gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 10}
    attributes = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4.1", **counts, **more}
    return trace.get_tracer("by hand").start_span(name, attributes=attributes)

def call(**more):
    span(**more).end()
"""


def write(folder, **files):
    for name, text in files.items():
        path = folder / f"{name.replace('__', '/')}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text), encoding="utf-8")


def tokens(audit):
    rows = [usage for run in audit.runs for agent in run.agents for usage in agent.usage]
    names = ("calls", "input_tokens", "cache_read_tokens", "output_tokens")
    return Counter({name: sum(getattr(row, name) for row in rows) for name in names})


class _Model(BaseHTTPRequestHandler):
    """It calls the first tool that it is offered, once, and then repeats the question."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        messages = body["messages"]
        question = next(message["content"] for message in messages if message["role"] == "user")
        with self.server.lock:
            number = self.server.ledger["calls"]
            read, cached, written = 2000 + 7 * number, 1024 * (len(messages) > 2), 20 + number
            self.server.ledger.update(
                calls=1, input_tokens=read, cache_read_tokens=cached, output_tokens=written
            )
        message = {"role": "assistant", "content": f"You asked: {question}"}
        if body.get("tools") and messages[-1]["role"] == "user":
            function = {"name": body["tools"][0]["function"]["name"], "arguments": '{"input": "Read it."}'}
            calls = [{"id": f"call_{number}", "type": "function", "function": function}]
            message = {"role": "assistant", "content": None, "tool_calls": calls}
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        reply = {
            "id": f"chatcmpl-{number}",
            "object": "chat.completion",
            "created": 1,
            "model": body["model"],
            "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
            "usage": {**usage, "prompt_tokens_details": {"cached_tokens": cached}},
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Model) as server:
        server.ledger, server.lock = Counter(), threading.Lock()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
