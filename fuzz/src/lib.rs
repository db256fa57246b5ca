//! What each fuzz target does with its input. `tests/fuzz_targets.rs` runs the same code for a moment.

mod sandbox;

use std::sync::LazyLock;

use dunlin::replica::{Input, Options};

use self::sandbox::Sandbox;

pub fn arrow(file: &[u8]) {
    read_file("arrow", file);
}

pub fn csv(file: &[u8]) {
    read_file("csv", file);
}

pub fn json(file: &[u8]) {
    read_file("json", file);
}

pub fn parquet(file: &[u8]) {
    read_file("parquet", file);
}

/// Reads `file` under a name with this extension: whole, and then at a few rows, which decoders skip to.
fn read_file(extension: &str, file: &[u8]) {
    let mut sandbox = Sandbox::new(file);
    if sandbox.show(&format!("SET file_cache = false; FROM 'file.{extension}' LIMIT 5000")) {
        sandbox.show(&format!("FROM 'file.{extension}' t(first) WHERE hash(first) % 3 = 0 LIMIT 5000"));
    }
}

/// Lists a log's changes, and then applies them. Under `cfg(fuzzing)`, checksums are not verified.
pub fn binlog(log: &[u8]) {
    let mut sandbox = Sandbox::new(log);
    sandbox.show("FROM read_binlog('binlog.000001')");
    let replay = sandbox.connection.replay(0, Options::default());
    for input in [Input::Bytes(log.to_vec()), Input::End] {
        drop(sandbox.connection.feed(0, input));
    }
    sandbox.wait(replay);
}

const TABLES: &str =
    "CREATE TABLE t AS FROM (VALUES (1, 'x', 1.5), (2, NULL, -1), (NULL, 'y', 0)) v(a, b, c);
    CREATE VIEW u AS SELECT a, [a, 2] AS b, DATE '2024-02-29' + a AS c FROM t";

/// Any text is parsed, bound, optimized and run for a while, over two small tables.
pub fn sql(text: &[u8]) {
    let Ok(text) = str::from_utf8(text) else { return };
    let mut sandbox = Sandbox::new(b"a,b\n1,x\n");
    sandbox.script(TABLES).expect("the tables are made");
    sandbox.show(text);
}

const CHECKPOINTED: &str = "SET row_group_rows = 16;
    CREATE TABLE t (id INTEGER PRIMARY KEY, few VARCHAR DEFAULT 'a', text VARCHAR, real DOUBLE, list BIGINT[]);
    INSERT INTO t SELECT i, 'kind ' || i % 3, 'a text of some length, ' || i, nullif(i, 5) / 3, [i, NULL] FROM range(40) r(i);
    DELETE FROM t WHERE id % 7 = 0; CREATE VIEW v AS FROM t; CHECKPOINT";
const LOGGED: &str = "UPDATE t SET few = 'changed' WHERE id = 3; INSERT INTO t (id) VALUES (100)";

static FILE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut sandbox = Sandbox::new(&[]);
    sandbox.wait(sandbox.database.open_file("file")).expect("a new file opens");
    sandbox.script(CHECKPOINTED).and_then(|_| sandbox.script(LOGGED)).expect("the table is made");
    std::mem::take(&mut sandbox.file)
});

/// Most of the file is padding, which is not worth a change.
static PLACES: LazyLock<Vec<usize>> = LazyLock::new(|| {
    (0..FILE.len())
        .filter(|&place| FILE[place.saturating_sub(8)..=place].iter().any(|&byte| byte != 0))
        .collect()
});

/// Changes bytes of a database file that has a checkpoint and a log. Three bytes of input give a place and a byte.
/// Under `cfg(fuzzing)` every checksum is zero, so the changes reach the decoders.
pub fn database(changes: &[u8]) {
    let mut sandbox = Sandbox::new(&FILE);
    for &[low, high, byte] in changes.as_chunks().0 {
        sandbox.file[PLACES[usize::from(u16::from_le_bytes([low, high])) % PLACES.len()]] = byte;
    }
    if sandbox.wait(sandbox.database.open_file("file")).is_some() {
        sandbox.show("FROM v LIMIT 1000");
        sandbox
            .show("SELECT few, sum(id), max(text) FROM t GROUP BY few; UPDATE t SET real = 1 WHERE id = 9");
        sandbox.wait(sandbox.database.close_file());
    }
}
