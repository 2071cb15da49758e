"""Describe a fix for a person: what the patch does, what is left to do by hand, and the trial."""

import shlex
from collections.abc import Iterator

from auditor.errors import InputError
from auditor.fixing.result import Fix, FixStep, Mention, Merge
from gates.words import listed
from reports import escape, markdown, text
from reports.numbers import count, saving
from reports.outline import Block, Code, Heading, Item, Items, Paragraph
from reports.wording.common import capital

_MOST_PLACES = 12

_TRIAL = "Or have your evals run both ways. Run this in the project's folder, with the change not yet made:"
_OWN_PATCH = "CHANGE.patch is the whole change, as `git diff` prints it."


class UnsafePlanError(InputError):
    """The changes that were asked for must not be made. `work_order` gives the reasons in Markdown."""

    def __init__(self, lines: list[str]) -> None:
        super().__init__("\n".join(lines))
        first, *rest = lines
        blocks: list[Block] = [
            Paragraph([capital(first)], strong=True),
            Items([Item("", line) for line in rest]),
        ]
        self.work_order = markdown.lay_out(blocks, escape.markdown_with_code)


def as_markdown(fix: Fix) -> str:
    return markdown.lay_out(_outline(fix), escape.markdown_with_code)


def as_text(fix: Fix) -> str:
    return text.lay_out(_outline(fix))


def _outline(fix: Fix) -> Iterator[Block]:
    yield Paragraph(list(_summary(fix)), strong=True)
    if widenings := [line for step in (*fix.patched, *fix.by_hand) for line in step.widenings]:
        yield Heading("Permissions that widen")
        yield Items([Item("", line) for line in widenings])
    if fix.patched:
        yield Heading("In the patch")
        yield Items(
            [
                Item(step.title, _code(step.places), (*step.notes, f"To verify: {step.verify}"))
                for step in fix.patched
            ],
            True,
        )
    if fix.mentions:
        yield Heading("Files that still name a removed agent")
        yield Paragraph(["Reword each place that asks for it, or the model will go on trying to start it."])
        yield Items(list(map(_mention, fix.mentions)))
    if fix.by_hand:
        yield Heading("Work order")
        yield Items(list(map(_order, fix.by_hand)), True)
    for step in fix.by_hand:
        for merge in step.merges:
            yield from _merge(step, merge, bool(fix.patch))
    if fix.left_out:
        yield Heading("Left out")
        yield Items([Item(step.title, step.reason) for step in fix.left_out])
    if fix.offered:
        yield Heading("What else could be tried")
        yield Paragraph(
            ["These could change what an agent does, so each needs an eval. Add its flag to get it."]
        )
        flags = (f"# {step.title}\n{_flag(step)}" for step in fix.offered)
        yield Code("\n".join(flags), "console")
    if fix.trial:
        yield Heading("The trial")
        yield Paragraph(fix.trial.sentences)
        yield Code("\n".join(fix.trial.commands), "console")
        yield Paragraph([_TRIAL, _OWN_PATCH if "--patch" in fix.trial.trial_command else ""])
        yield Code(fix.trial.trial_command, "console")


def _summary(fix: Fix) -> Iterator[str]:
    by_hand = f"{count(len(fix.by_hand), 'change')} to make by hand"
    if fix.patched:
        files = len({file for step in fix.patched for file in step.places})
        more = f", and leaves {by_hand}" if fix.by_hand else ""
        yield f"The patch makes {count(len(fix.patched), 'change')} in {count(files, 'file')}{more}."
        yield f"Nothing was written. Run `git apply` on it in `{fix.folder}`."
        if fix.by_hand and fix.patched_savings and fix.patched_savings.cost_usd:
            effect = saving(fix.patched_savings.cost_usd)
            yield f"Estimate for the patch alone: it {effect} over the audited runs."
    else:
        yield from _what_next(fix, by_hand)
    if fix.done:
        yield f"Done already: {'; '.join(step.title for step in fix.done)}."


def _what_next(fix: Fix, by_hand: str) -> Iterator[str]:
    """Yield sentences on why there is no patch, and which flags would produce one.

    `by_hand` is a phrase such as "2 changes to make by hand".
    """
    if fix.by_hand:
        yield f"There is nothing to patch, and {by_hand}."
    elif fix.offered and not fix.done:
        yield "There is no patch yet, since each change that the audit proposes needs an eval."
    else:
        yield "There is nothing to change."
    if not fix.has_project and (fix.by_hand or fix.offered):
        yield "For a patch, give the folder that defines the agents with `--system`."
    if any(step.number for step in fix.offered):
        yield "Add `--steps all` to patch the whole roadmap, or choose among the flags below."
    elif fix.offered:
        yield "To ask for another change, add one of the flags below."
    elif not fix.by_hand:
        yield "To try a change of your own, name it with `--collapse`, `--model` or `--change`."


def _flag(step: FixStep) -> str:
    change = f"--change {shlex.quote(step.change or '')}"
    return f"--steps {step.number}  # or {change}" if step.number else change


def _merge(step: FixStep, merge: Merge, has_patch: bool) -> Iterator[Block]:
    yield Heading(f"{step.title} into {merge.parent}, by hand", 3)
    yield Paragraph(
        [
            f"Delete or rewrite {_code(merge.delete)}." if merge.delete else "",
            f"Give {merge.parent} the tools {_code(merge.tools)}." if merge.tools else "",
            "In this section, line numbers are those after the patch is applied." if has_patch else "",
            f"These are the merged instructions for {merge.parent}, at `{merge.place}`:",
        ]
    )
    yield Code(merge.prompt, "text")


def _order(step: FixStep) -> Item:
    notes = (
        step.places and f"Where: {_code(step.places)}",
        step.reason and f"Not patched: {step.reason}",
        f"To verify: {step.verify}",
    )
    return Item(step.title, step.setting, tuple(note or "" for note in notes))


def _mention(mention: Mention) -> Item:
    lines = listed(list(map(str, mention.lines)), _MOST_PLACES)
    return Item(mention.agent, f"`{mention.file}`, {'line' if len(mention.lines) == 1 else 'lines'} {lines}")


def _code(places: list[str]) -> str:
    return listed([f"`{place}`" for place in places], _MOST_PLACES)
