"""One client for the two SDKs, and what a provider's errors mean."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

from pytest_retort.agents.logs.errors import ProviderError, error_in_body, provider_error
from pytest_retort.agents.logs.events import Event, table
from pytest_retort.agents.logs.reader import CONTEXT_FULL

CONNECT_SECONDS = 5  # there is no other timeout: the cell's limits end a silent request
_TOO_LONG = re.compile(
    r"context[ _](length|size|window|limit)|prompt (is )?too long|input is too long", re.IGNORECASE
)


class RequestFailed(Exception):
    """A request got no whole reply."""

    def __init__(
        self, stop: ProviderError, *, wait: float | None = None, unreachable: bool = False
    ) -> None:
        super().__init__(stop.detail)
        self.stop = stop
        self.wait = wait  # the seconds after which the provider said to come back
        self.unreachable = unreachable


def request_failure(error: Event, status: int = 200, wait: float | None = None) -> RequestFailed:
    """For the API's error object. One inside a stream has the status 200."""
    stop = error_in_body(status, json.dumps(error))
    if status == 413 or (status != 429 and _TOO_LONG.search(json.dumps(error))):
        stop = ProviderError(**vars(CONTEXT_FULL))
    return RequestFailed(stop, wait=wait)


class Client:
    """`sdk` is the module anthropic or openai, whose clients have the same shape."""

    def __init__(
        self, sdk: ModuleType, make: Callable[..., Any], *, direct: bool, **access: Any
    ) -> None:
        """With `direct`, it passes the user's proxy by, which could not reach our gateway."""
        self._sdk = sdk
        if direct:
            import httpx2

            access["http_client"] = httpx2.AsyncClient(trust_env=False)
        # We retry ourselves, to know when a limit is reached while the provider is in trouble.
        timeout = sdk.Timeout(None, connect=CONNECT_SECONDS)
        self._client = make(**access, max_retries=0, timeout=timeout)

    async def stream(
        self, path: str, body: Event, headers: Mapping[str, str], take: Callable[[Event], None]
    ) -> None:
        """Give each event to `take`, as plain JSON: local servers stray from the SDKs' types."""
        import httpx2

        sdk = self._sdk
        try:
            events = await self._client.post(
                path,
                body={key: value for key, value in body.items() if value is not None},
                options={"headers": headers},
                cast_to=object,
                stream=True,
                stream_cls=sdk.AsyncStream[object],
            )
            async with events:
                async for event in events:
                    take(table(event))
        except sdk.APIConnectionError as error:
            where = self._client.base_url.netloc.decode()
            why = str(error.__cause__ or "") or error.message
            raise RequestFailed(
                provider_error(None, f"{where}: {why}"), unreachable=True
            ) from error
        except sdk.APIError as error:
            raise _from_answer(error) from error
        except (httpx2.HTTPError, ValueError) as error:
            raise RequestFailed(provider_error(500, f"the reply broke off: {error!r}")) from error

    async def close(self) -> None:
        await self._client.close()


def _from_answer(error: Any) -> RequestFailed:
    body = table(error.body)
    details = {"message": error.message, **(table(body.get("error")) or body)}
    response = getattr(error, "response", None)
    if response is None:
        return request_failure(details)
    if (response.status_code, details.get("type")) == (502, "refused"):  # by our gateway
        return RequestFailed(provider_error(None, str(details["message"])), unreachable=True)
    after = response.headers.get("retry-after", "")
    wait = float(after) if re.fullmatch(r"\d{1,9}(\.\d+)?", after) else None
    return request_failure(details, response.status_code, wait)
