"""Paging through journals, and following them."""

from itertools import islice

from httpx_sse import connect_sse

from tests.app.desk import bar, kinds


def test_a_books_stream_gives_its_past_then_follows_and_resumes(pushed):
    client, run = pushed.client, pushed.direct()
    client.push_bars(run, [bar(0, 100)])
    stream = client.stream(run)
    assert kinds(islice(stream, 2)) == ["created", "bar"]
    client.place_order(run, {"side": "buy", "qty": 1})
    client.push_bars(run, [bar(1, 100)])
    assert list(islice(stream, 3)) == client.events(run, after=2)
    assert next(client.stream(run, after=4)).seq == 5


def test_the_frame_id_is_the_seq_and_a_browser_resumes_by_it(pushed):
    run = pushed.direct()
    pushed.client.push_bars(run, [bar(0, 100), bar(1, 101)])
    with connect_sse(pushed.http, "GET", f"/v1/runs/{run}/stream", headers={"last-event-id": "2"}) as source:
        frame = next(source.iter_sse())
    assert (frame.id, frame.json()["close"], frame.json()["equity"]) == ("3", "101", "10000")


def test_the_all_books_stream_misses_and_doubles_nothing_across_a_restart(pushed):
    first, second = pushed.direct(), pushed.direct()
    cursor = pushed.client.runs().cursor
    pushed.client.push_bars(first, [bar(minute, 100) for minute in range(1_500)])
    seen = list(islice(pushed.client.stream(after=cursor), 1_200))
    pushed.restart()
    pushed.client.push_bars(second, [bar(0, 100)])
    seen += islice(pushed.client.stream(after=seen[-1].id), 301)
    assert [(event.run_id, event.seq) for event in seen] == [*((first, seq) for seq in range(2, 1_502)), (second, 2)]


def test_the_all_books_stream_starts_now_and_filters_by_book_and_kind(pushed):
    wanted, other = pushed.direct(), pushed.direct()
    pushed.client.place_order(wanted, {"side": "buy", "qty": 1})
    with connect_sse(
        pushed.http, "GET", "/v1/alerts/stream", params={"books": wanted, "kinds": "fill,order"}
    ) as source:
        pushed.client.place_order(other, {"side": "buy", "qty": 1})
        pushed.client.push_bars(wanted, [bar(0, 100)])
        event = next(source.iter_sse()).json()
    assert (event["run_id"], event["kind"]) == (wanted, "fill")


def test_events_page_forwards_and_backwards(pushed):
    client, run = pushed.client, pushed.direct()
    client.push_bars(run, [bar(minute, 100) for minute in range(9)])
    client.place_order(run, {"side": "buy", "qty": 1})
    page = pushed.http.get(f"/v1/runs/{run}/events?after_seq=3&limit=4").json()
    assert ([event["seq"] for event in page["events"]], page["next_after_seq"]) == ([4, 5, 6, 7], 7)
    assert [event.seq for event in client.events(run, before=10, limit=2)] == [8, 9]
    assert kinds(client.events(before=10**6, limit=5, bars=False)) == ["created", "order"]
