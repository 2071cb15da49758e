"""Why a collapse is left to the work order."""

from typing import Literal

from auditor.fixing.edit.lines import ByHandError

Code = Literal["not_a_tool", "used_by_code", "own_behaviour", "not_editable", "not_verified"]


class RefusedError(ByHandError):
    def __init__(self, code: Code, sentence: str) -> None:
        super().__init__(sentence)
        self.code = code
