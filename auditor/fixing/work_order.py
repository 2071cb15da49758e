"""All of a fix but its patch, for a person: what it does, what is left to do, and the trial."""

import shlex
from collections.abc import Iterator

from auditor.fixing.result import Fix, FixStep, Mention
from gates.words import listed
from reports import escape, markdown, text
from reports.numbers import count
from reports.outline import Block, Code, Heading, Item, Items, Paragraph

_MOST_PLACES = 12


def as_markdown(fix: Fix) -> str:
    return markdown.lay_out(_outline(fix), escape.markdown_with_code)


def as_text(fix: Fix) -> str:
    return text.lay_out(_outline(fix))


def _outline(fix: Fix) -> Iterator[Block]:
    yield Paragraph(list(_summary(fix)), strong=True)
    if widenings := [each for step in (*fix.patched, *fix.by_hand) for each in step.widenings]:
        yield Heading("Permissions that widen")
        yield Items([Item("", each) for each in widenings])
    if fix.patched:
        yield Heading("In the patch")
        yield Items(
            [
                Item(each.title, _code(each.places), (*each.notes, f"To verify: {each.verify}"))
                for each in fix.patched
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
    if fix.left_out:
        yield Heading("Left out")
        yield Items([Item(each.title, each.reason) for each in fix.left_out])
    if fix.offered:
        yield Heading("What else could be tried")
        yield Paragraph(
            ["These could change what an agent does, so each needs an eval. Add its flag to get it."]
        )
        flags = (f"# {each.title}\n--change {shlex.quote(each.change or '')}" for each in fix.offered)
        yield Code("\n".join(flags), "console")
    if fix.trial:
        yield Heading("The trial")
        yield Paragraph(fix.trial.sentences)
        yield Code("\n".join(fix.trial.commands), "console")


def _summary(fix: Fix) -> Iterator[str]:
    by_hand = f"{count(len(fix.by_hand), 'change')} to make by hand"
    if fix.patched:
        files = len({file for step in fix.patched for file in step.places})
        more = f", and leaves {by_hand}" if fix.by_hand else ""
        yield f"The patch makes {count(len(fix.patched), 'change')} in {count(files, 'file')}{more}."
        yield f"Nothing was written. Run `git apply` on it in `{fix.folder}`."
    else:
        yield f"There is nothing to patch, and {by_hand}." if fix.by_hand else "There is nothing to change."
    if fix.done:
        yield f"Done already: {'; '.join(step.title for step in fix.done)}."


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
