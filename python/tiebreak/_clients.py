"""Running the library's conversations through opensearch-py and elasticsearch-py.

A request goes through the client's own transport, so its login, pool and retries apply. Only the
parsing of the reply is left out, because a client's serializer can round a sort value.
"""

import copy
import inspect
import json
from typing import Any
from urllib.parse import parse_qsl

from tiebreak._native import Conversation

Reply = tuple[int, bytes]


class _Unparsed:
    """A serializer that changes nothing."""

    def loads(self, data: str | bytes, mimetype: str | None = None) -> bytes:
        return data.encode(errors="surrogatepass") if isinstance(data, str) else data

    def dumps(self, data: bytes, mimetype: str | None = None) -> bytes:
        return data


class _RawTransport:
    """The user's transport with other serializers. All other state is read and written there.

    The transport itself cannot be changed, since other threads use it. A copy would miss the nodes
    that sniffing finds later.
    """

    serializer = serializers = deserializer = _Unparsed()

    def __init__(self, transport: Any) -> None:
        object.__setattr__(self, "_wrapped", transport)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._wrapped, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._wrapped, name, value)

    # This lets a subclass of the transport call `super()`.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._wrapped)

    def perform_request(self, *arguments: Any, **options: Any) -> Any:
        return type(self._wrapped).perform_request(self, *arguments, **options)


class _OpenSearch:
    def __init__(self, client: Any) -> None:
        self._serializer = client.transport.serializer
        self._transport = _RawTransport(client.transport)

    def to_json(self, body: object) -> str | bytes:
        text: str | bytes = self._serializer.dumps(body)
        return text

    def send(self, method: str, target: str, body: bytes) -> Any:
        path, _, query = target.partition("?")
        parameters = dict(parse_qsl(query))
        return self._transport.perform_request(method, path, params=parameters, body=body or None)

    def read(self, response: Any) -> Reply:
        return 200, response or b""

    def read_refusal(self, error: Any) -> Reply | None:
        status = getattr(error, "status_code", None)
        if not isinstance(status, int):
            return None
        return status, (json.dumps(error.info) if error.info else str(error.error)).encode()


class _Elasticsearch:
    def __init__(self, client: Any) -> None:
        self._serializers = client.transport.serializers
        # The client holds the login and the options, and checks which product answers.
        self._client = copy.copy(client)
        self._client._transport = _RawTransport(client.transport)

    def to_json(self, body: object) -> str | bytes:
        text: bytes = self._serializers.dumps(body, "application/json")
        return text

    def send(self, method: str, target: str, body: bytes) -> Any:
        headers = {"accept": "application/json"}
        if body:
            headers["content-type"] = "application/json"
        return self._client.perform_request(method, target, headers=headers, body=body or None)

    def read(self, response: Any) -> Reply:
        return response.meta.status, response.body

    def read_refusal(self, error: Any) -> Reply | None:
        # The client also raises on a good reply that lacks the product's header.
        status = getattr(error, "status_code", None)
        return (status, error.body) if isinstance(status, int) and status >= 300 else None


class Client:
    """Either client, blocking or async."""

    def __init__(self, client: Any) -> None:
        transport = getattr(client, "transport", None)
        self._product: _OpenSearch | _Elasticsearch
        if hasattr(transport, "deserializer"):
            self._product = _OpenSearch(client)
        elif hasattr(transport, "node_pool"):
            self._product = _Elasticsearch(client)
        else:
            found = type(client).__name__
            raise TypeError(f"expected a client of opensearch-py or elasticsearch-py, not {found}")
        self.is_async = inspect.iscoroutinefunction(client.transport.close)

    def to_json(self, body: object) -> str:
        """Writes a body as the client would, so that it can hold dates and the like."""
        text = self._product.to_json(body)
        return text.decode() if isinstance(text, bytes) else text

    def run(self, conversation: Conversation) -> Any:
        while not isinstance(step := conversation.step(), bytes):
            try:
                conversation.receive(*self._product.read(self._product.send(*step)))
            except Exception as error:
                self._pass_on(error, conversation)
        return json.loads(step)

    async def run_async(self, conversation: Conversation) -> Any:
        while not isinstance(step := conversation.step(), bytes):
            try:
                conversation.receive(*self._product.read(await self._product.send(*step)))
            except Exception as error:
                self._pass_on(error, conversation)
        return json.loads(step)

    def _pass_on(self, error: Exception, conversation: Conversation) -> None:
        """The conversation may go another way, or clean up, before it raises the error."""
        if refusal := self._product.read_refusal(error):
            conversation.receive(*refusal)
        else:
            conversation.fail(error)
