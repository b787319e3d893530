"""Reading stores that are being written, of another version, or damaged."""

import codecs
import json
import random
import shutil

import pytest

from tests.support import eventually
from tests.support.junk import mangled
from tests.support.stores import AGENTS, database_in, restored, stored_events, truth, writing_to
from tests.support.transcripts import events_row_by_row, of_type, rows_of, written
from tests.support.watching import tokens, watching
from ullage.client.choices import Choices
from ullage.sources.agents import STORES, records_in, start_reading

DATABASES, CHATS = AGENTS[:2], AGENTS[2:]
USUAL_PLACES = {
    "opencode": ".local/share/opencode",
    "goose": ".local/share/goose",
    "gemini": ".gemini",
    "qwen": ".qwen",
}
ADD_A_CALL = """INSERT INTO usage_ledger (session_id, created_timestamp, model, input_tokens,
    output_tokens) VALUES ('20261226_1', 1798268300, 'mock-small', 700, 7)"""


def served(agent):
    return sum(one["input"] + one["output"] for one in truth(agent)["by_session"].values())


def inputs(events):
    return sorted({e["request"]: e["input"] for e in of_type("request", events)}.values())


class Reader:
    """As a watcher that is restarted between any two readings."""

    def __init__(self, path):
        self.path, self.cursor, self.problems = path, start_reading(path), []

    def read(self):
        events = [e for some in self.cursor.read(self.path, self.problems.append) for e in some]
        store = next(store for store in STORES if store.name == self.cursor.store_name)
        self.cursor = store.load(json.loads(json.dumps(self.cursor.dump())))
        return events


def test_the_watcher_finds_all_four_and_follows_a_database_that_is_open(
    server, api, tmp_path, monkeypatch
):
    monkeypatch.setitem(server.env, "HOME", str(tmp_path))
    for agent, place in USUAL_PLACES.items():
        restored(agent, tmp_path / place)
    with writing_to(tmp_path / USUAL_PLACES["goose"]) as goose, watching(server):
        assert tokens(api) == sum(map(served, AGENTS))
        goose.execute(ADD_A_CALL)
        eventually(lambda: tokens(api) == sum(map(served, AGENTS)) + 707)
    server.assert_exact()


@pytest.mark.parametrize("agent", AGENTS)
def test_a_data_folder_is_imported_as_it_is_and_left_as_it_was(server, api, tmp_path, agent):
    folder = restored(agent, tmp_path / "a folder? #1 100%")
    before = {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}
    for _ in range(2):
        result = server.run("import", str(folder))
        assert (result.returncode, result.stderr, tokens(api)) == (0, "", served(agent))
    assert {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")} == before
    assert {session["title"] for session in api.get("/sessions")["items"]} <= {"", None}


@pytest.mark.parametrize("agent", DATABASES)
def test_titles_are_sent_when_asked_for(server, api, tmp_path, agent):
    server.run("import", "--titles", str(restored(agent, tmp_path / agent))).check_returncode()
    assert api.session(truth(agent)["acp_session_id"])["title"] == "Mock title"


@pytest.mark.parametrize("agent", AGENTS)
def test_an_excluded_project_stays_at_home(server, api, tmp_path, monkeypatch, agent):
    monkeypatch.setenv("ULLAGE_HOME", str(server.home))
    Choices(exclude=("/scratch/proj",)).save()
    server.run("import", str(restored(agent, tmp_path / agent))).check_returncode()
    assert api.get("/sessions")["items"] == []


@pytest.mark.parametrize("agent", AGENTS)
def test_nothing_that_was_said_is_sent(tmp_path, agent):
    sent = json.dumps(stored_events(restored(agent, tmp_path / agent)))
    assert not [
        words for words in ("turn 1", "Mock reply", "Say hello", "/scratch") if words in sent
    ]


def test_a_writer_neither_holds_up_the_reading_nor_is_held_up_by_it(tmp_path):
    reader = Reader(database_in(folder := restored("goose", tmp_path / "goose")))
    with writing_to(folder) as goose:
        goose.execute("BEGIN IMMEDIATE")
        goose.execute(ADD_A_CALL)
        assert len(inputs(reader.read())) == 7
        goose.execute("COMMIT")
        for events in reader.cursor.read(reader.path, pytest.fail):
            assert inputs(events) == [700]
            assert goose.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0


def test_rows_that_are_only_in_the_wal_of_a_backup_are_read(tmp_path):
    with writing_to(folder := restored("goose", tmp_path / "goose")) as goose:
        goose.execute(ADD_A_CALL)
        shutil.copytree(folder, tmp_path / "backup", ignore=shutil.ignore_patterns("*-shm"))
    assert 700 in inputs(stored_events(tmp_path / "backup"))


def test_an_opencode_reply_counts_once_it_has_been_filled_in(tmp_path):
    with writing_to(folder := restored("opencode", tmp_path / "opencode")) as opencode:
        query = "SELECT id, data FROM message WHERE data ->> '$.tokens.total' = 15400"
        key, whole = opencode.execute(query).fetchone()
        blank = json.loads(whole) | {"finish": None, "tokens": {"input": 0, "output": 0}}
        del blank["time"]["completed"]
        opencode.execute("UPDATE message SET data = ? WHERE id = ?", [json.dumps(blank), key])
        reader = Reader(database_in(folder))
        assert 15_000 not in inputs(reader.read())
        opencode.execute("UPDATE message SET data = ? WHERE id = ?", [whole, key])
        assert (inputs(reader.read()), inputs(reader.read())) == ([15_000], [])


def test_a_database_that_is_replaced_is_read_from_its_start(tmp_path):
    reader = Reader(database_in(restored("runs/goose-fork", tmp_path / "old")))
    reader.read()
    shutil.copyfile(database_in(restored("goose", tmp_path / "new")), reader.path)
    assert sum(inputs(reader.read())) == 85_000


@pytest.mark.parametrize(
    ("agent", "change", "message"),
    [
        ("goose", "INSERT INTO schema_version (version) VALUES (17)", "version 17"),
        ("goose", "ALTER TABLE usage_ledger DROP COLUMN output_tokens", "lacks output_tokens"),
        ("opencode", "INSERT INTO migration VALUES ('20990101_new', 1)", "20990101_new"),
        ("opencode", "ALTER TABLE message RENAME COLUMN data TO body", "lacks data"),
    ],
)
def test_an_unknown_schema_gets_a_message_and_no_guess(
    server, api, tmp_path, agent, change, message
):
    with writing_to(folder := restored(agent, tmp_path / agent)) as database:
        database.execute(change)
    result = server.run("import", str(folder))
    assert (result.returncode, tokens(api)) == (1, 0)
    assert f"does not know this version of {agent}'s schema" in result.stderr
    assert message in result.stderr


@pytest.mark.parametrize("agent", DATABASES)
@pytest.mark.parametrize("kept", [50, 5_000])
def test_a_database_that_was_cut_short_is_named(tmp_path, agent, kept):
    path = database_in(restored(agent, tmp_path / agent))
    path.write_bytes(path.read_bytes()[:kept])
    reader = Reader(path)
    assert reader.read() == reader.read() == []
    assert [problem.startswith(f"{path}: the database") for problem in reader.problems] == [True]


def chats_of(agent, tmp_path):
    found = records_in([restored(agent, tmp_path / agent)])
    return [one.path for one in found if start_reading(one.path)]


@pytest.mark.parametrize("agent", CHATS)
def test_a_chat_gives_the_same_row_by_row_and_as_an_editor_saves_it(tmp_path, agent):
    for path in chats_of(agent, tmp_path):
        whole, rows = of_type("request", Reader(path).read()), rows_of(path)
        assert whole
        assert of_type("request", events_row_by_row(path, rows)) == whole
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
        assert of_type("request", Reader(path).read()) == whole


def test_an_older_gemini_chat_is_one_document(tmp_path):
    path = chats_of("gemini", tmp_path)[0]
    whole, (header, *rows) = of_type("request", Reader(path).read()), rows_of(path)
    messages = list({row["id"]: row for row in rows if "id" in row}.values())
    older = path.with_suffix(".json")
    older.write_text(json.dumps(header | {"messages": messages}, indent=2))
    assert of_type("request", Reader(older).read()) == whole


@pytest.mark.parametrize("agent", [*CHATS, "runs/gemini-resume", "runs/qwen-compaction"])
def test_junk_in_a_chat_never_ends_the_reading(tmp_path, agent):
    luck, problems = random.Random(agent), []
    for path in chats_of(agent, tmp_path):
        rows = rows_of(path)
        for _ in range(60):
            if cursor := start_reading(written(path, *mangled(rows, luck, 2 * len(rows)))):
                json.dumps(list(cursor.read(path, problems.append)))
                assert cursor.lines == len(rows)
    assert problems


@pytest.mark.parametrize(
    "run", ["goose-fork", "goose-over-claude-fork", "opencode-fork", "opencode-compaction"]
)
def test_junk_in_a_database_never_ends_the_reading(tmp_path, run):
    luck, problems = random.Random(run), []
    path = database_in(restored(f"runs/{run}", tmp_path / run))
    clean, cells = path.read_bytes(), [None, -1, 1.5, 2**62, "", "x" * 300, "\0", b"\xff", "[]"]
    tables = (
        ["session", "message"] if "opencode" in run else ["sessions", "messages", "usage_ledger"]
    )
    for _ in range(40):
        path.write_bytes(clean)
        with writing_to(path.parent) as database:
            database.execute("PRAGMA synchronous=OFF")
            for table in tables * 4:
                rows = database.execute(f"SELECT rowid, * FROM {table}")
                number, *row = luck.choice(rows.fetchall())
                place = luck.randrange(1, len(row))
                junk = luck.choice(cells)
                if str(row[place]).startswith('{"'):
                    junk = json.dumps(mangled(json.loads(row[place]), luck, 1))
                change = f"UPDATE OR IGNORE {table} SET {rows.description[place + 1][0]} = ?"
                database.execute(f"{change} WHERE rowid = ?", [junk, number])
        reader = Reader(path)
        json.dumps(reader.read())
        assert not reader.cursor.trouble
        problems += reader.problems
    assert problems
