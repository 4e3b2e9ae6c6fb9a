"""Every book's events over a WebSocket."""

import pytest
from websockets.exceptions import ConnectionClosed

from tests.app.desk import bar
from tests.app.sockets import heard, socket_to


@pytest.mark.parametrize("greeting", [None, "{}", '{{"token": "{}"}}', '{{"type": "auth", "key": "Bearer {}"}}'])
def test_a_key_comes_by_header_or_first_message_and_sees_its_own_books(pushed, greeting):
    key = pushed.client.create_key("claude", "trade").key
    with socket_to(pushed, key=None if greeting else key) as socket:
        if greeting:
            socket.send(greeting.format(key))
        assert heard(socket)["kind"] == "ready"
        pushed.direct()
        own = pushed.direct(pushed.client_with(key))
        assert heard(socket)["run_id"] == own
        pushed.client.revoke_key("claude")
        pushed.direct()
        assert heard(socket)["code"] == "bad_key"
        with pytest.raises(ConnectionClosed):
            socket.recv(10)


def test_it_resumes_and_filters_and_a_reader_that_never_reads_holds_nothing_up(pushed):
    run = pushed.direct()
    with socket_to(pushed, "?after=0", pushed.key, max_queue=1, close_timeout=0.1):
        for _ in range(300):
            pushed.client.place_order(run, {"side": "buy", "qty": "0.01", "rationale": "x" * 20_000})
        pushed.client.push_bars(run, [bar(0, 100)])
    fills = pushed.client.events(run, kinds=["fill"])
    with socket_to(pushed, f"?after={fills[-3].id}&kinds=fill&books={run}", pushed.key) as socket:
        assert [heard(socket).get("id") for _ in range(3)] == [None, fills[-2].id, fills[-1].id]
