"""The names of the app's input boxes, and the app's wording of the hints that name an input or an option."""

from auditor.hints import Hint, Wording

TRACES, DESCRIPTIONS = "Traces", "Descriptions"

WORDING: Wording = {
    Hint.CHECK_DESCRIPTION_PATH: f"Check the path given under {DESCRIPTIONS}.",
    Hint.GIVE_AS_DESCRIPTION: f"Give it under {DESCRIPTIONS}.",
    Hint.GIVE_AS_TRACES: f"If it holds traces, give it under {TRACES}.",
    Hint.GIVE_AS_TRACES_OR_UNPACK: f"If it holds traces, give it under {TRACES}; if not, unpack it.",
    Hint.SPLIT_DESCRIPTION: f"Split it, and give each part under {DESCRIPTIONS}.",
    Hint.USE_LESS_MEMORY: "close other programs, or open fewer traces.",
    Hint.NO_SCORES: "no scores were given.",
    Hint.GIVE_SCORES: "Open two saved audits with scores, or save the baseline without them.",
    Hint.READ_A_RUN_OR_GIVE_SCORES: "Read one, or open two saved audits with scores.",
    Hint.ALLOW_SCORE_DROP: "To accept a drop of this size, set max_score_drop in the description's policy.",
    Hint.RECORD_REPEATS: "Open two audits in which each case ran {repeats} times.",
    Hint.UPDATE_BASELINE: "Save the later audit as the baseline",
    Hint.SAVE_WITH_DESCRIPTION: "Save it again with its description.",
    Hint.SAVE_WITH_COLLAPSES: "a baseline saved from a what-if holds the estimate for them together.",
    Hint.SAVE_WITH_CHANGES: "For another choice, save the baseline from a what-if.",
}
