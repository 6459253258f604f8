"""Keeping the order of a channel that begins by polling and then moves to a WebSocket, as Socket.IO does.

The page stops polling when the socket answers its first message, and moves over once its last poll is back. If that
poll came back first, the page would send one more, which the recording cannot answer. If the socket answered too soon,
the page would skip a poll and never get its data. A replay is quick enough for either, so each waits for the other.
"""

from collections import defaultdict

from replay_server.index.entries import Entry, Timeline


def order_handovers(timeline: Timeline) -> None:
    """Set `waits_for` on the polls and the socket of each such channel."""
    paths = {each.call.path for each in timeline.entries if each.exchange.is_socket}
    channels: dict[tuple[int, str, tuple[str, ...]], list[Entry]] = defaultdict(list)
    for entry in timeline.entries:
        if entry.call.path in paths and not entry.is_page and not entry.exchange.witness:
            channels[entry.page, entry.call.origin, entry.call.path].append(entry)
    for channel in channels.values():
        for socket in (each for each in channel if each.exchange.is_socket and each.message is None):
            _order(socket, channel)


def _order(socket: Entry, channel: list[Entry]) -> None:
    messages = [each for each in channel if each.message is not None and each.exchange is socket.exchange]
    if len(messages) < 2:
        return
    probe, moving_over = messages[:2]
    before = [each for each in channel if not each.exchange.is_socket and each.at < moving_over.at]
    polls = [each for each in before if each.call.method == "GET"]
    if len(polls) < 2:  # a page that asks once is not polling
        return
    posts = [each for each in before if each.call.method == "POST"]
    for poll in polls:
        poll.waits_for = tuple(each.key for each in posts if each.at < poll.exchange.answered)
    polls[-1].waits_for += (probe.key,)
    socket.waits_for = tuple(each.key for each in (*polls, *posts))
