"""The parts of error messages that name a command-line option. The app replaces them with its own wording."""

from collections.abc import Mapping
from enum import StrEnum


class Hint(StrEnum):
    """A piece of advice in a message that names a command-line option, so that the app can reword it.

    Its value is the command line's text. The error's keyword arguments fill its `{placeholders}`.
    """

    CHECK_DESCRIPTION_PATH = "Check the path given to --system."
    GIVE_AS_DESCRIPTION = "Give it as --system {path}."
    GIVE_AS_TRACES = "If it holds traces, give it without --system."
    GIVE_AS_TRACES_OR_UNPACK = "If it holds traces, give it without --system; if not, unpack it."
    SPLIT_DESCRIPTION = "Split it, and give --system once for each part."
    USE_LESS_MEMORY = "try again with fewer --jobs."
    NO_SCORES = "no scores were given (--scores)."
    GIVE_SCORES = "Give --scores, or save the baseline without them."
    READ_A_RUN_OR_GIVE_SCORES = "Read one, or give --scores."
    ALLOW_SCORE_DROP = "To accept a drop of this size, set --max-score-drop."
    RECORD_REPEATS = "Record with --repeats {repeats}."
    UPDATE_BASELINE = "Save the baseline again (--update-baseline)"
    SAVE_WITH_DESCRIPTION = "Save it again with --system."
    SAVE_WITH_COLLAPSES = "a baseline saved with --collapse holds the estimate for them together."
    SAVE_WITH_CHANGES = "For another choice, save the baseline with --change."


Wording = Mapping[Hint, str]

COMMAND_WORDING: Wording = {hint: hint.value for hint in Hint}
