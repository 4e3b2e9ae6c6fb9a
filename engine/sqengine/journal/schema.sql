-- Prices and money are whole numbers of 0.00000001. Times are epoch milliseconds.

CREATE TABLE books (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id TEXT NOT NULL UNIQUE,
    manifest TEXT NOT NULL,
    finished INTEGER NOT NULL DEFAULT 0  -- stopped and flat
);

-- Whose trades made a bar, such as alpaca/iex.
CREATE TABLE origins (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
);

-- A bar has no kind and fills the number columns. Any other event has a kind and a JSON body.
CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    book INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    time_ms INTEGER NOT NULL,
    kind TEXT,
    body TEXT,
    open INTEGER,
    high INTEGER,
    low INTEGER,
    close INTEGER,
    volume REAL,
    equity INTEGER,
    origin INTEGER,
    checksum INTEGER NOT NULL
);
CREATE UNIQUE INDEX events_by_book ON events (book, seq);
CREATE INDEX actions_by_book ON events (book, seq, kind) WHERE kind IS NOT NULL;
CREATE INDEX actions ON events (id, kind) WHERE kind IS NOT NULL;

-- A book's state after the event `seq`. Only bars follow it.
CREATE TABLE checkpoints (
    book INTEGER PRIMARY KEY,
    seq INTEGER NOT NULL,
    state TEXT NOT NULL,
    checksum INTEGER NOT NULL
);

-- The last bar of each hour, or of each day where bars are long.
CREATE TABLE rollup (
    book INTEGER NOT NULL,
    start_ms INTEGER NOT NULL,
    seq INTEGER NOT NULL,
    time_ms INTEGER NOT NULL,
    equity INTEGER NOT NULL,
    close INTEGER NOT NULL,
    PRIMARY KEY (book, start_ms)
) WITHOUT ROWID;

-- Bars that a book was warmed on ('warmup'), or has yet to be fed ('play').
CREATE TABLE tapes (
    book INTEGER NOT NULL,
    role TEXT NOT NULL,
    size_ms INTEGER NOT NULL,
    time_ms INTEGER NOT NULL,
    open INTEGER NOT NULL,
    high INTEGER NOT NULL,
    low INTEGER NOT NULL,
    close INTEGER NOT NULL,
    volume REAL NOT NULL,
    PRIMARY KEY (book, role, time_ms)
) WITHOUT ROWID;

CREATE TABLE keys (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    scope TEXT NOT NULL,
    secret_sha256 TEXT NOT NULL,
    created_ms INTEGER NOT NULL,
    revoked INTEGER NOT NULL DEFAULT 0
);

-- Each agent's policy and standing. The row with the empty name is what a new agent starts from.
CREATE TABLE agents (
    name TEXT PRIMARY KEY,
    record TEXT NOT NULL
);

-- The answers to recent requests that carried an Idempotency-Key. `expires_s` is real time, not the sandbox's clock.
CREATE TABLE answers (
    key_id TEXT NOT NULL,
    token TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    status INTEGER NOT NULL,
    body BLOB NOT NULL,
    expires_s INTEGER NOT NULL,
    UNIQUE (key_id, token)
);

-- What agents write for themselves. `body` is JSON.
CREATE TABLE notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    agent TEXT NOT NULL,
    is_of_replay INTEGER NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX notes_by_agent ON notes (agent, is_of_replay);

CREATE TABLE trade_tags (
    book INTEGER NOT NULL,
    lot_id TEXT NOT NULL,
    tag TEXT NOT NULL,
    PRIMARY KEY (book, lot_id, tag)
) WITHOUT ROWID;
