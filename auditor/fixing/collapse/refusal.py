"""The error raised when a collapse cannot be patched and must be made by hand, with its reason codes."""

from typing import Literal

from auditor.fixing.edit.lines import ByHandError

Code = Literal["not_a_tool", "used_by_code", "own_behaviour", "not_editable", "not_verified"]


class RefusedError(ByHandError):
    def __init__(self, code: Code, sentence: str) -> None:
        super().__init__(sentence)
        self.code = code
