"""Track the children that a Codex thread starts, and the reports that it gets from them."""

from collections.abc import Iterable

from auditor.model import Crossing, ToolCall
from auditor.model.observed import ToolRole
from auditor.probes import Probes
from auditor.readers.codex import items
from auditor.readers.codex.records import CodexSpawn, Ending, Rollout

DEFAULT_AGENT = "default"
_FOLLOW_UPS = ("send_input", "followup_task")
_CONTROLS = ("wait", "wait_agent", "close_agent", "resume_agent", "interrupt_agent", "list_agents")
ROLES: dict[str, ToolRole] = {
    "spawn_agent": "delegate",
    **dict.fromkeys((*_CONTROLS, *_FOLLOW_UPS, "send_message"), "control"),
}


class Children:
    """A tracker of the children that a Codex thread starts, and of the reports that they have ended.

    Each start and report is tied to a model request by the request's key. That key is known only once the
    request's token counts are logged, so they are held until then.
    """

    def __init__(self, rollout: Rollout, probes: Probes) -> None:
        self._rollout, self._probes = rollout, probes
        self._closing: dict[str, str] = {}  # the child that each `close_agent` call is about
        self._new_spawns: list[CodexSpawn] = []
        self._unseen: list[Ending] = []
        self._seen_by_next: list[Ending] = []

    def request_began(self) -> None:
        """Note that a model request has begun, and so sees the reports that have arrived since the last."""
        self._seen_by_next, self._unseen = self._unseen, []

    def request_closed(self, key: str) -> None:
        """Tie the pending starts and reports to the request that has just been given `key`."""
        for spawn in self._new_spawns:
            spawn.asked_by = key
        for ending in self._seen_by_next:
            ending.seen_by = key
        self._new_spawns, self._seen_by_next = [], []

    def request_was_a_summary(self, key: str) -> None:
        """Pass the reports that request `key` saw on to the next request, since `key` was a compaction."""
        self._unseen += [ending for ending in self._rollout.endings if ending.seen_by == key]

    def request_was_copied(self) -> None:
        """Drop the starts that have no request yet, since they were copied from the parent's history."""
        self._rollout.spawns = {name: spawn for name, spawn in self._rollout.spawns.items() if spawn.asked_by}
        self._new_spawns = []

    def ask(
        self, call_id: str, tool: ToolCall, arguments: object, tool_at: int, asked_by: str | None
    ) -> None:
        """Record a tool call that starts a child, sends it a follow-up or closes it.

        `tool_at` is the tool's index in its model call. `asked_by` is that call's key, or None if it has none
        yet.
        """
        given = items.as_object(arguments)
        target = str(given.get("target") or given.get("id"))
        if tool.name == "close_agent":
            self._closing[call_id] = target
        if tool.name != "spawn_agent" and tool.name not in _FOLLOW_UPS:
            return
        crossing = Crossing(0, items.text_of(given.get("agent_type")) or DEFAULT_AGENT, background=True)
        crossing.outcome, crossing.start_s, crossing.line = "unfinished", tool.start_s, tool.line
        crossing.tool_at = tool_at
        if brief := items.text_of(given.get("message") or given.get("items")):
            crossing.brief = self._probes.brief(brief)
        if given.get("fork_context") is True or given.get("fork_turns") not in (None, "none"):
            crossing.kind = "fork"
        spawn = self._rollout.spawns[call_id] = CodexSpawn(crossing, asked_by)
        if tool.name in _FOLLOW_UPS:
            spawn.follows_up, spawn.names = True, [target]
        if not asked_by:
            self._new_spawns.append(spawn)

    def take_result(self, call_id: str, tool: ToolCall, text: str) -> None:
        """Record what a tool's result `text` says about children: a new child's names, or their ends."""
        if (spawn := self._rollout.spawns.get(call_id)) and not spawn.follows_up:
            self._receipt(spawn, tool, text)
        elif call_id in self._closing:
            status = items.as_object(text).get("previous_status")
            status = "shutdown" if status in ("running", "pending_init") else status
            self.hear(items.status_ending(self._closing[call_id], status, tool.end_s, self._probes))
        elif tool.role == "control":
            self.hear(items.waited_endings(text, tool.end_s, self._probes))

    def hear(self, endings: Iterable[Ending]) -> None:
        """Record reports that children have ended, for the next request to see."""
        for ending in endings:
            self._rollout.endings.append(ending)
            self._unseen.append(ending)

    def _receipt(self, spawn: CodexSpawn, tool: ToolCall, text: str) -> None:
        """Take the child's names from `spawn_agent`'s result. If it names no child, the start failed."""
        receipt = items.as_object(text)
        spawn.names += [
            str(receipt[key]) for key in ("agent_id", "task_name", "agent_path") if receipt.get(key)
        ]
        if not spawn.names:
            tool.outcome = "error" if tool.outcome == "ok" else tool.outcome
            spawn.crossing.background, spawn.crossing.kind = False, "call"
            spawn.names = [f"spawn at {tool.start_s} of {tool.arguments_print}"]
            self.hear([Ending(spawn.names[0], tool.outcome, tool.end_s, self._probes.answer(text))])
