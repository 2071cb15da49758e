"""Collapse boundaries by moving a child's steps into its parent's context."""

from collections.abc import Container, Iterable, Iterator
from typing import Literal

from msgspec.structs import replace

from auditor.replay.edit.chain import Chain, shrunk
from auditor.replay.script import CrossingScript, Script, Step, Threads, ThreadScript

# What happens to the call in which a child writes its answer. The headline figure assumes the first value.
Closing = Literal["answer written later", "call made"]


def can_inline(crossing: CrossingScript, script: Script) -> bool:
    """Whether the crossing can be collapsed: both its threads still exist and have known prompt sizes."""
    parent = script.threads[script.host_of(crossing.logged.parent)]
    child = None if crossing.child is None else script.threads[crossing.child]
    return parent is not None and child is not None and parent.sized and child.sized


def inline(script: Script, crossings: Iterable[CrossingScript], closing: Closing) -> Script:
    """Return the script with the steps of the crossings' children moved into their parents.

    Every crossing must pass `can_inline`. `closing` says whether the call in which a child only writes its
    answer is still made, or the answer is written in the next call.
    """
    hosts = {
        crossing.child: script.host_of(crossing.logged.parent)
        for crossing in crossings
        if crossing.child is not None
    }
    changed: dict[int, ThreadScript | None] = dict.fromkeys(hosts)
    for index in set(hosts.values()) - hosts.keys():
        if host := script.threads[index]:
            changed[index] = _Merge(host, script.threads, hosts.keys(), closing).merged()
    return replace(script.with_threads(changed), hosts=script.hosts | hosts) if hosts else script


# A generator that adds one thread's steps, and yields a generator for each child that is inlined in it.
_Walk = Iterator["_Walk"]


class _Merge:
    """Builds one thread from a parent's (`host`) and those of the children that are collapsed into it.

    `guests` has those children's indices in `threads`. A child's steps go where the parent started it.
    """

    def __init__(
        self, host: ThreadScript, threads: Threads, guests: Container[int | None], closing: Closing
    ) -> None:
        self._host, self._threads, self._guests, self._closing = host, threads, guests, closing
        self._chain = Chain()
        self._engine = host.steps[0].engine

    def merged(self) -> ThreadScript:
        # A pipeline can be thousands of stages deep, so this keeps its own stack.
        stack = [self._walk(self._host, None, self._closing)]
        while stack:
            if (inner := next(stack[-1], None)) is None:
                stack.pop()
            else:
                stack.append(inner)
        steps = self._chain.finish()
        merged = replace(self._host, steps=steps, opening=self._chain.opening)
        return merged if steps else replace(merged, sized=False, window=None)

    def _walk(self, thread: ThreadScript, entry: CrossingScript | None, closing: Closing) -> _Walk:
        """Add a thread's steps to the merged thread, and yield a generator for each inlined child.

        The caller must exhaust each of those before resuming this one. `entry` is the crossing that leads to
        `thread`, or `None` for the parent itself. `closing` says whether a child's last call is kept if it
        only writes the answer.
        """
        chain, steps = self._chain, thread.steps
        staying = self._staying(thread.opening)
        chain.start(staying)
        if not steps:  # a change removed its work, or gave it to another child
            yield from self._children(thread.opening)
            return
        step: Step | None = steps[0] if entry is None else steps[0].joining(entry.loaded_tokens)
        if step is not None and len(staying) < len(thread.opening):
            step = self._advance(step)
            yield from self._children(thread.opening)
        background: list[CrossingScript] = []
        for index, original in enumerate(steps):
            assert step is not None
            following = steps[index + 1] if index + 1 < len(steps) else None
            if (
                entry is None
                and not background
                and not ((step.starts or original.receives) and self._meets_guest(original))
            ):
                chain.make(step)  # most steps of a host have nothing to do with a guest
                step = following
                continue
            if entry is not None:
                step = self._as_guest(step)
            else:
                self._engine = step.engine
            if step.receives:
                step = self._without_reports(step)
            if step.starts and len(staying := self._staying(step.starts)) < len(step.starts):
                following = self._delegate(step, staying, following, thread)
                yield from self._children(step.starts)
            elif following is None and entry is not None:
                self._close(step, thread, entry, closing)
            elif background and following is not None and self._only_waits(step, following, background):
                following = self._stop_waiting(step, following)
            elif entry is not None and entry.logged.background and following and not step.call.tools:
                # The child sat idle until it was sent more work.
                chain.make(replace(step, after_s=0.0))
                # Until the crossing ends, any wait for a person is counted in the parent's own steps.
                is_later = (following.call.start_s or 0.0) > (entry.logged.end_s or 0.0)
                waited_s = following.waited_s if is_later else 0.0
                following = replace(following, since_s=step.duration_s + waited_s, waited_s=waited_s)
            else:
                chain.make(step)
            if original.receives:
                background = [crossing for crossing in background if crossing not in original.receives]
            if original.starts:
                background += [crossing for crossing in original.starts if crossing.logged.background]
            step = following

    def _meets_guest(self, step: Step) -> bool:
        """Whether the step starts, or gets the result of, a child that is inlined or runs in the background.

        A background child counts because it determines what a later step is waiting for.
        """
        for crossing in step.starts + step.receives:
            if crossing.child in self._guests or crossing.logged.background:
                return True
        return False

    def _children(self, crossings: tuple[CrossingScript, ...]) -> _Walk:
        """For each of `crossings` that is being inlined, yield a generator that adds the child's steps.

        They come in the order in which the parent would do the work. The caller must exhaust each in turn.
        """
        chain, inlined = self._chain, [crossing for crossing in crossings if crossing.child in self._guests]
        # Of stages that fan out, the one that leads on to the rest of the pipeline comes last.
        # Calls go in the order in which the parent wrote them, whichever happened to start first.
        inlined.sort(
            key=lambda crossing: (
                0.0 if crossing.returns else crossing.duration_s,
                crossing.logged.tool_at or 0,
            )
        )
        for crossing in inlined:
            steps_before = len(chain.steps)
            child = self._threads[crossing.child or 0]
            assert child is not None
            # "call made" adds one call for each round of delegation, not one for each child.
            last = crossing is inlined[-1] or self._closing != "call made"
            yield self._walk(child, crossing, self._closing if last else "answer written later")
            started = chain.steps[-1].starts if crossing.returns and len(chain.steps) > steps_before else ()
            if onward := tuple(nested for nested in started if not nested.returns):
                # The child passed the work on to agents that stay, so the answer still comes from them.
                chain.receive(onward)
                chain.grow(crossing.reported_tokens or 0)

    def _delegate(
        self, step: Step, staying: tuple[CrossingScript, ...], following: Step | None, thread: ThreadScript
    ) -> Step | None:
        """Add a step that started inlined children, without the output that gave them their tasks.

        The call is left out if it did nothing else. `staying` are its crossings that are not inlined. Return
        `following`, the next step of `thread`, adjusted to match, or `None` if there is no next step.
        """
        inlined = [crossing for crossing in step.starts if crossing.child in self._guests]
        kept_tokens = step.kept_tokens
        if any(crossing.asked for crossing in inlined) and not staying and not step.uses:
            self._chain.skip(step)
            removed_tokens = kept_tokens
        else:
            removed_tokens = min(kept_tokens, sum(crossing.brief_tokens for crossing in inlined))
            self._chain.make(replace(step, output_tokens=step.output_tokens - removed_tokens, starts=staying))
            children_s = max(
                (crossing.duration_s for crossing in staying if not crossing.logged.background), default=0.0
            )
            self._chain.pause(step.duration_s + max(step.tools_s, children_s) + step.after_s)
        if following is None or following.prompt_tokens is not None:
            self._chain.grow((kept_tokens if following else thread.tail_tokens) - removed_tokens)
            return following
        return self._advance(shrunk(following, min(removed_tokens, max(0, following.grown_tokens))))

    def _advance(self, step: Step) -> Step:
        """Add the step's prompt growth to the merged thread now, and return the step without that growth.

        It is called before inlined children's steps are added, so that their prompts include the growth.
        Those children's answers are left out of it.
        """
        step = self._without_reports(step)
        self._chain.skip(
            replace(step, miss_read_tokens=step.prompt_tokens and step.miss_read_tokens, waited_s=0.0)
        )
        miss_read_tokens = None if step.prompt_tokens else step.miss_read_tokens
        return replace(
            step, grown_tokens=0, prompt_tokens=None, receives=(), miss_read_tokens=miss_read_tokens
        )

    def _close(self, step: Step, thread: ThreadScript, entry: CrossingScript, closing: Closing) -> None:
        """Add `step`, the last model call of the inlined child `thread`, which the crossing `entry` started.

        If the call only writes an answer for the parent, it is left out and the next call writes that output,
        unless `closing` is "call made".
        """
        answers = entry.returns and not step.starts and not step.uses
        if not answers or closing == "call made":
            self._chain.make(step)
            self._chain.grow(thread.tail_tokens)
            self._chain.pause(step.duration_s + step.after_s)
        else:
            self._chain.defer(step)

    def _as_guest(self, step: Step) -> Step:
        """Return an inlined child's step as its parent would make it, on the parent's model and cache.

        Text that the harness sends once to each new context is dropped. If the child compacted at this step,
        the parent's context shrinks by what the child dropped, and no more.
        """
        step = shrunk(step, step.setup_tokens) if step.setup_tokens else step
        return replace(step, engine=self._engine, prompt_tokens=None, share_1h=self._host.cache.share_1h)

    def _staying(self, crossings: tuple[CrossingScript, ...]) -> tuple[CrossingScript, ...]:
        """Return the crossings that are not being inlined."""
        return (
            tuple([crossing for crossing in crossings if crossing.child not in self._guests])
            if crossings
            else ()
        )

    def _without_reports(self, step: Step) -> Step:
        """Return the step without the inlined children's reports in its prompt."""
        inlined = tuple([crossing for crossing in step.receives if crossing.child in self._guests])
        if not inlined:
            return step
        tokens = replace(step, receives=inlined).reported_tokens
        return shrunk(replace(step, receives=self._staying(step.receives)), tokens)

    def _only_waits(self, step: Step, following: Step, background: list[CrossingScript]) -> bool:
        """Whether the step only waits for background children, all of which are being inlined.

        It does if it only polls or closes them, or calls no tool and is next given a child's result.
        `background` are the background children that are still running, and `following` is the next step.
        """
        if step.starts or following.call.prompted or self._staying(tuple(background)):
            return False
        tools = step.call.tools
        return all(tool.role == "control" for tool in tools) if tools else bool(following.receives)

    def _stop_waiting(self, step: Step, following: Step) -> Step:
        """Leave out a step that only waits, and return `following` without the growth that `step` caused."""
        if step.call.tools:
            self._chain.skip(step)
            return shrunk(following, max(0, following.grown_tokens - following.reported_tokens))
        self._chain.defer(step)
        return shrunk(following, step.kept_tokens)
