"""The reader of an MCP `tools/list` result: https://modelcontextprotocol.io/specification"""

from typing import Any

from auditor.system.description import Data


def listed_tools(document: Any) -> list[Data] | None:
    """Return the tools in a `tools/list` result, or `None` if the document is not one.

    The document may also be a whole JSON-RPC response, a bare list of tools, or a list of pages.
    """
    if isinstance(document, dict):
        if "agents" in document:
            return None
        inner = document.get("result", document)
        tools = inner.get("tools") if isinstance(inner, dict) else None
        return tools if isinstance(tools, list) and all(map(_is_tool, tools)) else None
    if not isinstance(document, list) or not document:
        return None
    if all(
        _is_tool(item) and item.keys() & {"inputSchema", "input_schema", "annotations"} for item in document
    ):
        return document
    pages = [listed_tools(page) if isinstance(page, dict) else None for page in document]
    return [tool for page in pages for tool in page or []] if any(pages) else None


def read_tools(tools: list[Data], server: str) -> Data:
    """Describe an MCP server's tools as `{"tools": {"mcp__SERVER__TOOL": {"hints": hints}}}`.

    The hints are `read_only` and `open_world`, each `None` if not given. The caller supplies the `server`
    name, since a `tools/list` result does not include it.
    """
    return {"tools": {f"mcp__{server}__{tool['name']}": {"hints": _hints(tool)} for tool in tools}}


def _is_tool(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("name"), str)


def _hints(tool: Data) -> Data:
    annotations = tool.get("annotations")
    given = annotations.items() if isinstance(annotations, dict) else ()
    # Python clients dump these in snake case.
    flags = {key.replace("_", "").lower(): value for key, value in given if isinstance(value, bool)}
    read_only = flags.get("readonlyhint", False if flags.get("destructivehint") else None)
    return {"read_only": read_only, "open_world": flags.get("openworldhint")}
