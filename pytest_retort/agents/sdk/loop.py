"""Ask the model, run its tools, and again. The limits are checked during every wait."""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable
from concurrent import futures
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from pytest_retort.agents.driving.invocation import KEYBOARD
from pytest_retort.agents.driving.limits import LimitClock, spent
from pytest_retort.agents.driving.streams import TICK_SECONDS
from pytest_retort.agents.logs.credit import credited
from pytest_retort.agents.logs.errors import ended_by, provider_error
from pytest_retort.agents.logs.events import Event
from pytest_retort.agents.logs.reader import CONTEXT_FULL
from pytest_retort.agents.protocol import Job
from pytest_retort.agents.sdk.client import Client, RequestFailed
from pytest_retort.agents.sdk.conversation import Conversation, Reply, ToolResult
from pytest_retort.agents.sdk.log import LogWriter
from pytest_retort.agents.sdk.tools import Toolbox
from pytest_retort.errors import RetortError
from pytest_retort.values.attempt import Attempt, Ending, Stop, Usage

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal

T = TypeVar("T")

TEMPORARY = (Ending.RATE_LIMIT, Ending.OUTAGE)
FIRST_PAUSE, LONGEST_PAUSE = 0.5, 60  # seconds
RETRIES_IF_NEVER_REACHED = 1
RETRIES_OF_A_LOGIN = 3
CUT_OFFS_IN_A_ROW = 3
CHARACTERS_A_TOKEN = 4
CUT_OFF = "Your reply was cut off at the limit on output tokens. Go on, in smaller steps."
NOT_RUN = ToolResult(output=f"This call was not run. {CUT_OFF}", failed=True)


class LoopStopped(Exception):
    def __init__(self, stop: Stop) -> None:
        self.stop = stop


class Loop:
    """It runs on the caller's thread. Requests and tools run in `portal`, and can be cancelled."""

    def __init__(
        self,
        job: Job,
        portal: BlockingPortal,
        client: Client,
        conversation: Conversation,
        toolbox: Toolbox,
        log: LogWriter,
    ) -> None:
        self._job, self._portal, self._client = job, portal, client
        self._conversation, self._toolbox, self._log = conversation, toolbox, log
        self._options = conversation.options
        self._turns = 0
        self._usage = Usage()  # as of the last reply
        self._context = 0.0  # the tokens of the next request, as far as we can tell
        self._retrying: Stop | None = None
        self._clock = LimitClock(job)

    def run(self) -> Attempt:
        stop = self._ending()
        reader = self._log.reader
        attempt = Attempt(
            duration_seconds=self._clock.seconds,
            usage=replace(reader.usage(), turns=self._turns),
            last_message=reader.last_message,
            steps=reader.transcript(),
            keyboard_interrupt=stop is KEYBOARD,
        )
        return credited(ended_by(stop, attempt), self._job.cell.model, shows_replies=True)

    def _ending(self) -> Stop | None:
        try:
            self._log.write("loop_start", api=self._conversation.name, **vars(self._options))
            self._converse()
        except LoopStopped as stopped:
            return stopped.stop
        except KeyboardInterrupt:
            return KEYBOARD
        except Exception as error:  # what was paid for must still be recorded
            why = str(error) if isinstance(error, RetortError) else repr(error)
            return Stop(ending=Ending.BROKEN, detail=f"the agent's loop broke: {why}")
        return self._clock.suspended() or spent(self._job.cell.limits, self._log.reader.usage())

    def _converse(self) -> None:
        conversation, prompt = self._conversation, self._job.workspace.prompt
        conversation.say(prompt)
        self._context = len(conversation.system + prompt) / CHARACTERS_A_TOKEN
        cut_offs = 0
        while True:
            self._check_room()
            reply = self._reply()
            if reply.end == "context_full":
                raise LoopStopped(CONTEXT_FULL)
            cut_offs = cut_offs + 1 if reply.end == "cut_off" else 0
            is_over = reply.end == "refusal" or not (reply.calls or cut_offs)
            if is_over or cut_offs == CUT_OFFS_IN_A_ROW or not conversation.tools:
                return
            results = self._results(reply)
            conversation.add(reply, results)
            if not results:
                conversation.say(CUT_OFF)
            self._grow_context(reply, results)

    def _check_room(self) -> None:
        """Before a request, so that none is bought beyond a limit."""
        most, length = self._job.cell.limits.max_turns, self._options.context_length
        if most is not None and self._turns >= most:
            raise LoopStopped(
                Stop(ending=Ending.TURN_LIMIT, detail=f"it hit the turn limit of {most}")
            )
        if length is not None and self._context >= length:
            raise LoopStopped(CONTEXT_FULL)

    def _grow_context(self, reply: Reply, results: list[ToolResult]) -> None:
        uncounted = [result.output for result in results]
        if reply.tokens and reply.tokens.context:
            self._context = reply.tokens.context + reply.tokens.output
        else:
            uncounted += [reply.text, *(call.text for call in reply.calls)]
        self._context += sum(map(len, uncounted)) / CHARACTERS_A_TOKEN

    def _results(self, reply: Reply) -> list[ToolResult]:
        """Parallel calls run one after another, since a later one may need an earlier one."""
        results = []
        for number, call in enumerate(reply.calls):
            self._check()
            use = partial(self._toolbox.use, call)
            results.append(NOT_RUN if reply.end == "cut_off" else self._wait(use))
            self._log.result(number, results[-1])
            self._clock.saw_output()
        return results

    def _reply(self) -> Reply:
        retries = 0
        while True:
            try:
                return self._request()
            except RequestFailed as found:
                self._log.write("trouble", ending=found.stop.ending, detail=found.stop.detail)
                self._pause(found, retries)
                retries += 1

    def _request(self) -> Reply:
        conversation, reply = self._conversation, Reply()

        def take(event: Event) -> None:
            reply.began, self._retrying = True, None
            self._clock.saw_output()
            conversation.read(event, reply)

        body, headers = conversation.request(), conversation.headers()
        self._check()
        self._log.request()
        try:
            self._wait(partial(self._client.stream, conversation.path, body, headers, take))
        except RequestFailed:
            if reply.end is None:
                raise
        finally:
            if reply.began:
                self._turns += reply.end is not None
                self._log.reply(reply)
                self._usage = replace(self._log.reader.usage(), turns=self._turns)
        if reply.end is None:
            raise RequestFailed(provider_error(500, "the reply ended before it was whole"))
        return reply

    def _pause(self, found: RequestFailed, retries: int) -> None:
        """Wait before the next try, or give up."""
        allowed = self._options.max_retries
        if found.unreachable and not self._turns:
            allowed = min(allowed, RETRIES_IF_NEVER_REACHED)
        if found.stop.ending == Ending.LOGIN and self._turns:  # the key has worked, and may again
            allowed = min(allowed, RETRIES_OF_A_LOGIN)
        elif found.stop.ending not in TEMPORARY:
            allowed = 0
        asked = found.wait or 0
        if retries >= allowed or asked > LONGEST_PAUSE:
            raise LoopStopped(replace(found.stop, retry_at=time.time() + asked if asked else None))
        self._retrying = found.stop
        until = time.monotonic() + (
            asked or min(FIRST_PAUSE * 2 ** min(retries, 10), LONGEST_PAUSE)
        )
        while time.monotonic() < until:
            self._check()
            time.sleep(TICK_SECONDS)

    def _wait(self, work: Callable[[], Awaitable[T]]) -> T:
        future = self._portal.start_task_soon(work)
        try:
            while futures.wait([future], TICK_SECONDS).not_done:
                self._check()
        finally:
            future.cancel()
        return future.result()

    def _check(self) -> None:
        if stop := self._clock.check(self._usage, retrying=self._retrying):
            raise LoopStopped(stop)
