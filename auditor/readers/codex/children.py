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
    """Tracks the tool calls with which a Codex thread starts children, and the notices that they have ended.

    Each is tied to the model request that made or first read it, by that request's key in `Rollout.calls`.
    The key is known only once the request's token counts are logged, so they are held until then.
    """

    def __init__(self, rollout: Rollout, probes: Probes) -> None:
        self._rollout, self._probes = rollout, probes
        self._closing: dict[str, str] = {}  # the child that each `close_agent` call is about
        self._new_spawns: list[CodexSpawn] = []
        self._unseen: list[Ending] = []
        self._seen_by_next: list[Ending] = []

    def request_began(self) -> None:
        """Set aside the new notices that children have ended, as read by the request that is beginning.

        This is called at the first line of each response.
        """
        self._seen_by_next, self._unseen = self._unseen, []

    def request_closed(self, key: str) -> None:
        """Record request `key` as the one that made the pending subagent calls and read the pending notices.

        This is called when a request is stored under its key, normally once its token counts are logged. The
        notices are those that say that a child has ended.
        """
        for spawn in self._new_spawns:
            spawn.asked_by = key
        for ending in self._seen_by_next:
            ending.seen_by = key
        self._new_spawns, self._seen_by_next = [], []

    def request_was_a_summary(self, key: str) -> None:
        """Make the next request the first to read the child-ended notices that request `key` read.

        This is called when the log shows that request `key` only compacted the history.
        """
        self._unseen += [ending for ending in self._rollout.endings if ending.seen_by == key]

    def request_was_copied(self) -> None:
        """Forget the tool calls that start or message a child and that belong to no stored request.

        This is called when a fork's log leaves the turns that it copied from its parent. Such calls were the
        parent's, and were copied without their token counts.
        """
        self._rollout.spawns = {name: spawn for name, spawn in self._rollout.spawns.items() if spawn.asked_by}
        self._new_spawns = []

    def ask(
        self, call_id: str, tool: ToolCall, arguments: object, tool_at: int, asked_by: str | None
    ) -> None:
        """Record a tool call that starts a child, sends it a follow-up or closes it. Others are ignored.

        `tool_at` is the tool's index in its model call. `asked_by` is that call's key in `Rollout.calls`, or
        None if it has none yet.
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
        """Record what a tool's result `text` says: the names of a new child, or that children have ended."""
        if (spawn := self._rollout.spawns.get(call_id)) and not spawn.follows_up:
            self._receipt(spawn, tool, text)
        elif call_id in self._closing:
            status = items.as_object(text).get("previous_status")
            status = "shutdown" if status in ("running", "pending_init") else status
            self.hear(items.status_ending(self._closing[call_id], status, tool.end_s, self._probes))
        elif tool.role == "control":
            self.hear(items.waited_endings(text, tool.end_s, self._probes))

    def hear(self, endings: Iterable[Ending]) -> None:
        """Record notices that children have ended. The thread's next request will count as reading them."""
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
