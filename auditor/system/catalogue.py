"""The effects of well-known tools.

A bare name is listed only where it means the same in every framework that uses it. `search` or
`get_issue` could read anything, so such names count only under their MCP server's name.
"""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from auditor.system.grants import mcp_parts
from auditor.system.model import Effect

Effects = tuple[Effect, ...]

_NONE: Effects = ()
_READ: Effects = ("read_private",)
_WRITE: Effects = ("write",)
_EDIT: Effects = ("read_private", "write")
_SHELL: Effects = ("execute",)
_SEARCH: Effects = ("read_untrusted",)
_FETCH: Effects = ("read_untrusted", "send")  # the model chooses the address, which can carry data out
_POST: Effects = ("write", "send")
_INBOX: Effects = ("read_private", "read_untrusted")  # private, and written by strangers

_DELEGATION = """
    Agent Task Workflow spawn_agent task transfer_to_agent delegate_work_to_coworker ask_question_to_coworker
    agent invoke_agent
"""
_DELEGATING_VERB = re.compile(r"(?:transfer(?:_back)?_to|hand_?off_to|delegate_to)_.")
_TO_DO_LIST = re.compile(
    r"(?i:todo_?(?:write|read)|(?:write|update)_todos?|update_plan)|Task(?:Create|Update|List|Get)"
)
_CALLING_VERBS = ("", "ask_", "call_", "run_", "consult_", "invoke_", "delegate_")

CLAUDE_CODE: dict[Effects, str] = {
    _READ: "Read Grep Glob LS LSP NotebookRead ReadMcpResourceTool ReadMcpResourceDirTool",
    _WRITE: "Write Edit MultiEdit NotebookEdit",
    _SHELL: "Bash PowerShell Monitor",
    _SEARCH: "WebSearch",
    _FETCH: "WebFetch",
    _POST: "Artifact RemoteTrigger ShareOnboardingGuide",
    _NONE: """
        AskUserQuestion BashOutput CronCreate CronDelete CronList EnterPlanMode EnterWorktree ExitPlanMode
        ExitWorktree KillBash KillShell ListMcpResourcesTool ScheduleWakeup SendMessage Skill SlashCommand
        StructuredOutput TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TeamCreate TeamDelete
        TodoRead TodoWrite ToolSearch AgentOutputTool EndConversation ListAgents PushNotification
        ReportFindings SendFeedback SendUserFile SubagentHandback WaitForMcpServers
    """,
}
CODEX: dict[Effects, str] = {
    _READ: "view_image grep_files list_dir",
    _WRITE: "apply_patch",
    _SHELL: "exec_command write_stdin shell shell_command local_shell container.exec js_repl exec",
    _NONE: """
        update_plan request_user_input request_user_input_async wait_agent close_agent resume_agent send_input
        list_agents followup_task interrupt_agent list_agent_models
    """,
}
# The tools of OpenCode, Gemini CLI and Qwen Code, except for names that the frameworks use too.
_OTHER_CODING_AGENTS: dict[Effects, str] = {
    _READ: "read grep_search",
    _WRITE: "write edit multiedit",
    _SEARCH: "websearch codesearch",
    _FETCH: "webfetch",
    _NONE: "todowrite todoread todo_write complete_task ask_user ask_user_question activate_skill",
}
# Gemini CLI, LangChain and Deep Agents, the OpenAI Agents SDK, Google ADK, CrewAI, smolagents, OpenHands.
_FRAMEWORKS: dict[Effects, str] = {
    _READ: """
        read_file read_many_files read_text_file read_multiple_files list_directory list_files ls glob grep
        search_file_content file_search directory_tree get_file_info FileReadTool DirectoryReadTool
    """,
    _WRITE: """
        write_file edit_file create_file delete_file file_delete move_file copy_file create_directory
        FileWriterTool
    """,
    _EDIT: "str_replace_editor str_replace_based_edit_tool",
    _SHELL: """
        bash terminal execute_bash bash_command run_shell_command run_terminal_cmd run_in_terminal
        execute_ipython_cell python_repl Python_REPL python_repl_ast
    """,
    _SEARCH: """
        web_search web_search_preview google_search google_web_search duckduckgo_search
        duckduckgo_results_json tavily_search tavily_search_results_json brave_search brave_web_search
        google_serper wikipedia wikipedia_search arxiv SerperDevTool
    """,
    _FETCH: """
        web_fetch fetch_url visit_webpage load_web_page url_context requests_get tavily_extract
        ScrapeWebsiteTool
    """,
    _POST: "send_email send_gmail_message requests_post",
    _NONE: "final_answer final_result set_model_response exit_loop write_todos think sequentialthinking",
}
# Maps a server's usual name to tool name patterns and their effects. The first matching pattern counts.
_MCP_SERVERS: dict[str, dict[str, Effects]] = {
    "brave-search": {"*": _SEARCH},
    "context7": {"*": _SEARCH},
    "fetch": {"*": _FETCH},
    "filesystem": {
        "read_* list_* search_files directory_tree get_file_info": _READ,
        "write_file edit_file create_directory move_file": _WRITE,
    },
    "github": {
        "get_* list_* search_* *_read": _INBOX,
        "create_* update_* add_* delete_* merge_* push_* fork_* *_write": _POST,
    },
    "ide": {"getDiagnostics": _READ, "executeCode": _SHELL},
    "playwright": {"*": _FETCH},
    "puppeteer": {"*": _FETCH},
    "sequential-thinking": {"*": _NONE},
    "time": {"*": _NONE},
}


def names_in(group: dict[Effects, str]) -> dict[str, Effects]:
    """Map each tool name to its effects, given a table from effects to space-separated tool names."""
    return {name: effects for effects, names in group.items() for name in names.split()}


_BY_NAME = names_in(_FRAMEWORKS) | names_in(_OTHER_CODING_AGENTS) | names_in(CODEX) | names_in(CLAUDE_CODE)
_DELEGATION_TOOLS = frozenset(_DELEGATION.split())


def well_known(tool: str) -> Effects | None:
    """Return the effects of a well-known tool, or `None` if the catalogue does not list it."""
    if parts := mcp_parts(tool):
        server, name = parts
        for patterns, effects in _MCP_SERVERS.get(_own_name(server), {}).items():
            if any(fnmatchcase(name, pattern) for pattern in patterns.split()):
                return effects
        return None
    return _BY_NAME.get(tool, _NONE if is_delegation(tool) else None)


def _own_name(server: str) -> str:
    """Return an MCP server's name without the `plugin_PLUGIN_` prefix that Claude Code adds for a plugin."""
    return server.rpartition("_")[2] if server.startswith("plugin_") else server


def is_delegation(tool: str) -> bool:
    """Whether the tool's name is one that some coding agent or framework uses to start another agent."""
    plain = _plain(tool)
    return bool(
        tool in _DELEGATION_TOOLS
        or (" " in tool and plain in _DELEGATION_TOOLS)  # CrewAI spells these names as titles
        or _DELEGATING_VERB.match(plain)
    )


def keeps_a_to_do_list(tool: str) -> bool:
    """Whether the tool keeps the agent's own to-do list, as opposed to a user's in some other program."""
    return _TO_DO_LIST.fullmatch(tool) is not None


def calls_one_of(tool: str, agents: Iterable[str]) -> bool:
    """Whether the tool is named after one of the agents, as frameworks name an agent used as a tool."""
    plain = _plain(tool)
    return any(plain == verb + name for name in map(_plain, agents) for verb in _CALLING_VERBS)


def _plain(name: str) -> str:
    return re.sub(r"\W+", "_", name.strip()).lower()
