"""Builds OpenCode's exports, and a database that holds the same."""

import json
import sqlite3
from contextlib import closing

from tests.readers.logs.support import START_S


def ms(second):
    return int((START_S + second) * 1000)


def session(name, *messages, parent=None, agent="build"):
    about = {"id": f"ses_{name}", "directory": "/repo", "version": "1.19.5", "agent": agent}
    about |= {"parentID": f"ses_{parent}"} if parent else {}
    numbered = [
        each | {"info": {"id": f"msg_{name}{number:02}", "agent": agent} | each["info"]}
        for number, each in enumerate(messages)
    ]
    return {"info": about, "messages": numbered}


def user(second, text="Fix the parser.", **part):
    return {
        "info": {"role": "user", "time": {"created": ms(second)}},
        "parts": [{"type": "text", "text": text} | part],
    }


def counts(prompt, **more):
    tokens = {"input": 10, "output": 30, "reasoning": 0, "cache": {"read": prompt - 110, "write": 100}}
    return {"tokens": tokens | {"total": prompt + 30} | more, "cost": prompt / 1e6}


def step(second, prompt, *tools, **more):
    said = {"type": "text", "text": "On it.", "time": {"start": ms(second), "end": ms(second + 1)}}
    return [{"type": "step-start"}, said, *tools, {"type": "step-finish"} | counts(prompt, **more)]


def reply(second, prompt, *tools, parts=None, **info):
    about = {"role": "assistant", "modelID": "claude-sonnet-4-5", "providerID": "anthropic"}
    about |= {"time": {"created": ms(second), "completed": ms(second + 9)}}
    nothing = {"tokens": {"input": 0, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}}}
    about |= counts(prompt) if prompt else nothing
    return {"info": about | info, "parts": step(second, prompt, *tools) if parts is None else parts}


def tool(start, end, name="read", output="def parse(): ...", given=None, **state):
    about = {"status": "completed", "input": given or {"filePath": "/repo/parse.py"}, "output": output}
    return {
        "type": "tool",
        "tool": name,
        "state": about | {"time": {"start": ms(start), "end": ms(end)}} | state,
    }


def envelope(child, state="completed"):
    return (
        f'<task id="ses_{child}" state="{state}">\n<task_result>\nIt is in parse.py.\n</task_result>\n</task>'
    )


def task(start, end, child="kid", **state):
    given = {"subagent_type": "explore", "prompt": "Find the parser."}
    return tool(
        start, end, "task", envelope(child), given, **{"metadata": {"sessionId": f"ses_{child}"}} | state
    )


def kid(*later):
    turns = user(2, "Find the parser."), reply(2, 500, tool(3, 4)), reply(4, 600)
    return session("kid", *turns, *later, parent="root", agent="explore")


def family():
    return {
        "root.json": session("root", user(0), reply(0, 1000, task(1, 6)), reply(6, 1200)),
        "kid.json": kid(),
    }


def database(path, *exports):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.executescript("""
            CREATE TABLE session (id, parent_id, directory, version);
            CREATE TABLE message (id, session_id, time_created, data);
            CREATE TABLE part (id, message_id, data);
            CREATE TABLE session_message (session_id, type);
            CREATE TABLE credential (secret);
        """)
        for export in exports:
            insert(connection, export)
    return path


def insert(connection, export):
    about = export["info"]
    row = about["id"], about.get("parentID"), about["directory"], about["version"]
    connection.execute("INSERT INTO session VALUES (?, ?, ?, ?)", row)
    for message in export["messages"]:
        info = dict(message["info"])
        name = info.pop("id")
        row = name, about["id"], info["time"]["created"], json.dumps(info)
        connection.execute("INSERT INTO message VALUES (?, ?, ?, ?)", row)
        rows = [(f"{name}{at:02}", name, json.dumps(part)) for at, part in enumerate(message["parts"])]
        connection.executemany("INSERT INTO part VALUES (?, ?, ?)", rows)
