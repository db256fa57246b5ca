//! What must stop a replay, where it stops, and the options that limit one.

use dunlin::native::NativeDatabase;
use dunlin::replica::{Gtid, Input, Options, Until};
use dunlin::{Error, ErrorKind};

use crate::harness::{Case, apply, files, text};

macro_rules! case {
    ($name:literal) => {
        match Case::named($name) {
            Some(case) => case,
            None => return,
        }
    };
}

fn apply_all(database: &NativeDatabase, inputs: Vec<Input>) -> dunlin::Result<u64> {
    apply(database, Options::default(), inputs)
}

#[track_caller]
fn refused(outcome: dunlin::Result<impl Sized>, cause: &str) -> Error {
    let Err(error) = outcome else { panic!("nothing was refused, where \"{cause}\" was expected") };
    assert!(error.message().contains(cause), "{error}");
    error
}

fn applied(database: &NativeDatabase) -> String {
    text(database, "SELECT transactions FROM dunlin_replica()")
}

/// The offset and type of each event of a file.
fn events(bytes: &[u8]) -> Vec<(usize, u8)> {
    let next = |&at: &usize| {
        Some(at + u32::from_le_bytes(*bytes[at + 9..].first_chunk().unwrap()) as usize)
            .filter(|&it| it < bytes.len())
    };
    std::iter::successors(Some(4), next).map(|at| (at, bytes[at + 4])).collect()
}

fn transaction_starts(bytes: &[u8]) -> Vec<usize> {
    events(bytes).into_iter().filter(|(_, kind)| matches!(kind, 33 | 34)).map(|(at, _)| at).collect()
}

fn patterns(patterns: &[&str]) -> Option<Vec<String>> {
    Some(patterns.iter().map(|it| it.to_string()).collect())
}

#[test]
fn any_damaged_byte_stops_the_replay_before_its_transaction() {
    let case = case!("basic-gtid-on");
    let (bytes, mut random) = (case.bytes(), fastrand::Rng::with_seed(1));
    let starts = transaction_starts(&bytes);
    for _ in 0..50 {
        let (mut damaged, at) = (bytes.clone(), random.usize(starts[0]..*starts.last().unwrap()));
        damaged[at] ^= 1 << random.u8(..8);
        let database = NativeDatabase::open(1);
        let whole = starts.partition_point(|&start| start <= at) - 1;
        let error = refused(apply_all(&database, vec![Input::Bytes(damaged)]), "damaged");
        assert!(error.message().contains(&format!("at offset {}", starts[whole])), "byte {at}: {error}");
        assert_eq!(applied(&database), whole.to_string(), "byte {at}");
        apply_all(&database, case.inputs()).unwrap();
        case.check(&database, "after the sound log");
    }
}

#[test]
fn damage_that_no_checksum_catches_is_never_a_panic() {
    let case = case!("checksum-none");
    let (bytes, mut random) = (case.bytes(), fastrand::Rng::with_seed(2));
    for round in 0..200 {
        let mut damaged = bytes.clone();
        (0..2).for_each(|_| damaged[random.usize(..bytes.len())] = random.u8(..));
        if let Err(error) = apply_all(&NativeDatabase::open(1), vec![Input::Bytes(damaged)]) {
            assert_ne!(error.kind(), ErrorKind::Internal, "round {round}: {error}");
        }
    }
}

#[test]
fn a_missing_file_or_transaction_is_a_gap() {
    for case in [case!("schemas-rotation"), case!("bank-commit-order")] {
        let (logs, database) = (case.logs(), NativeDatabase::open(1));
        refused(apply_all(&database, vec![files(&[logs[0].clone(), logs[2].clone()])]), "gap");
        let in_first = case.clock().iter().filter(|line| line.starts_with("binlog.000001")).count();
        assert_eq!(applied(&database), in_first.to_string());
        apply_all(&database, vec![files(&logs[1..])]).unwrap();
        case.check(&database, "after the missing file");

        let first = std::fs::read(&logs[0]).unwrap();
        let starts = transaction_starts(&first);
        let cut_short = Input::Bytes(first[..*starts.last().unwrap()].to_vec());
        refused(apply_all(&NativeDatabase::open(1), vec![cut_short, files(&logs[1..])]), "gap");
        let spliced = Input::Bytes([&first[..starts[3]], &first[starts[4]..]].concat());
        refused(apply_all(&NativeDatabase::open(1), vec![spliced]), "gap");
    }
}

#[test]
fn another_log_with_the_same_names_is_refused() {
    let (database, case) = (NativeDatabase::open(1), case!("keys"));
    apply_all(&database, case.inputs()).unwrap();
    refused(apply_all(&database, case!("xa").inputs()), "that it was made from");
    refused(
        apply_all(&database, vec![Input::Bytes(b"id,name\n1,this is some other file\n".to_vec())]),
        "not a MySQL binary log",
    );
    case.check(&database, "after another log");
}

#[test]
fn an_unknown_event_is_refused_unless_it_says_that_it_is_ignorable() {
    let mut bytes = case!("checksum-none").bytes();
    let (at, _) = events(&bytes).into_iter().find(|&(_, kind)| kind == 30).unwrap();
    bytes[at + 4] = 99;
    refused(apply_all(&NativeDatabase::open(1), vec![Input::Bytes(bytes.clone())]), "unknown type 99");
    bytes[at + 17] |= 0x80;
    refused(apply_all(&NativeDatabase::open(1), vec![Input::Bytes(bytes)]), "does not exist");
}

#[test]
fn nothing_is_guessed_about_a_table_from_before_the_log() {
    let case = case!("mid-stream");
    let with = |database: &NativeDatabase, schema: &str| {
        apply_all(database, vec![Input::Script(format!("USE app; {schema}")), files(&case.logs())])
    };
    let fresh = || NativeDatabase::open(1);
    refused(with(&fresh(), ""), "neither the log nor the schema");
    refused(with(&fresh(), "CREATE TABLE t (id INT PRIMARY KEY, v INT)"), "3 columns in the log");
    refused(
        with(&fresh(), "CREATE TABLE t (id INT PRIMARY KEY, v INT UNSIGNED, s VARCHAR(9))"),
        "another type",
    );
    let table = "CREATE TABLE t (id INT PRIMARY KEY, v INT, s VARCHAR(9));";
    let database = fresh();
    refused(
        with(&database, &format!("{table} INSERT INTO t (id) VALUES (2)")),
        "does not exist in the replica (id = 3)",
    );
    assert_eq!(text(&database, "FROM app.t"), "2 20 updated");
    assert_eq!(
        text(&database, "SELECT state, error LIKE 'binlog.00000% at offset %' FROM dunlin_replica()"),
        "failed true"
    );
    refused(
        with(&fresh(), &format!("{table} INSERT INTO t (id) VALUES (2), (3), (4)")),
        "already exists in the replica (id = 4)",
    );
}

#[test]
fn until_stops_at_a_position_gtid_or_time() {
    let (case, database) = (case!("schemas-rotation"), NativeDatabase::open(1));
    let names = Vec::from_iter(case.logs().iter().map(|path| format!("'{}'", path.display()))).join(", ");
    let all = format!(
        "SELECT DISTINCT file, position, gtid, epoch_us(time) FROM read_binlog([{names}]) ORDER BY ALL"
    );
    for (index, line) in text(&database, &all).lines().enumerate() {
        let [file, offset, gtid, time] = Vec::from_iter(line.split(' '))[..] else { panic!("{line}") };
        let until = || match index % 3 {
            0 => Until::Offset { file: Some(file.to_owned()), offset: offset.parse().unwrap() },
            1 => Until::Gtid(Gtid::parse(gtid).unwrap()),
            _ => Until::Time(time.parse().unwrap()),
        };
        for count in [1, 0] {
            assert_eq!(
                apply(&database, Options { until: Some(until()), ..Options::default() }, case.inputs())
                    .unwrap(),
                count,
                "{line}"
            );
        }
    }
    case.check(&database, "a transaction at a time");
}

#[test]
fn tables_and_columns_can_be_left_out() {
    let (case, database) = (case!("row-image-minimal"), NativeDatabase::open(1));
    let options = Options {
        include: patterns(&["APP.it*", "app.log.level"]),
        exclude: patterns(&["*.*.note"]),
        ..Options::default()
    };
    apply(&database, options, case.inputs()).unwrap();
    let columns = "SELECT table_name || '.' || column_name FROM information_schema.columns ORDER BY table_name, ordinal_position";
    assert_eq!(
        text(&database, columns).replace('\n', " "),
        "items.id items.name items.qty items.price items.state items.seen log.level"
    );
    assert_eq!(text(&database, "FROM app.log ORDER BY 1"), "1\n3");
    refused(
        apply(&database, Options { exclude: patterns(&[]), ..Options::default() }, case.inputs()),
        "differ",
    );

    let options = Options { exclude: patterns(&["app.items.id"]), ..Options::default() };
    refused(apply(&NativeDatabase::open(1), options, case.inputs()), "no key of the replica");

    let database = NativeDatabase::open(1);
    apply(
        &database,
        Options { include: patterns(&["app.child"]), ..Options::default() },
        case!("cascade-84").inputs(),
    )
    .unwrap();
    assert_eq!(text(&database, "FROM app.child ORDER BY id"), "20 22\n30 3");
    let options = Options { include: patterns(&["app.rescued"]), ..Options::default() };
    refused(apply(&NativeDatabase::open(1), options, case!("ddl-84").inputs()), "lacks the rows");
}

#[test]
fn a_change_of_values_beneath_a_generated_column_is_refused() {
    let altered = |change: &str| {
        let script = format!(
            "USE app; CREATE TABLE t (id INT PRIMARY KEY, v DECIMAL(5, 2), twice DOUBLE AS (v * 2) STORED);
            INSERT INTO t VALUES (1, 1.25, 2.5); ALTER TABLE t {change};"
        );
        apply_all(&NativeDatabase::open(1), vec![Input::Script(script)])
    };
    refused(altered("MODIFY v DECIMAL(5, 1)"), "it is generated");
    altered("MODIFY id BIGINT").unwrap();
}

#[test]
fn a_text_that_outgrows_its_bytes_in_another_character_set_is_refused() {
    let altered = |letters: usize| {
        let script = format!(
            "USE app; CREATE TABLE t (v TINYTEXT CHARSET latin1); INSERT INTO t VALUES ('{}');
            ALTER TABLE t MODIFY v TINYTEXT CHARSET utf8mb4",
            "é".repeat(letters)
        );
        apply_all(&NativeDatabase::open(1), vec![Input::Script(script)])
    };
    refused(altered(128), "may not hold");
    altered(127).unwrap();
}

#[test]
fn replicated_tables_refuse_local_writes_until_they_are_detached() {
    let (case, database) = (case!("xa"), NativeDatabase::open(1));
    database.script("CREATE SCHEMA app; CREATE TABLE app.t (mine INT)").unwrap();
    refused(apply_all(&database, case.inputs()), "a local table");
    database.script("ALTER TABLE app.t RENAME TO mine; DROP TABLE app.mine").unwrap();
    apply_all(&database, case.inputs()).unwrap();
    for sql in [
        "INSERT INTO app.t VALUES (9, 'x')",
        "UPDATE app.t SET v = ''",
        "DELETE FROM app.t",
        "TRUNCATE app.t",
        "ALTER TABLE app.t ADD COLUMN w INT",
        "ALTER TABLE app.t ALTER id TYPE BIGINT",
        "ALTER TABLE app.t RENAME TO u",
        "CREATE OR REPLACE TABLE app.t AS SELECT 1",
        "DROP TABLE app.t",
        "DROP SCHEMA app CASCADE",
    ] {
        assert_eq!(refused(database.query(sql), "read-only").kind(), ErrorKind::Access);
    }
    case.check(&database, "after local writes");
    database.wait(&mut database.connection.detach_replica()).unwrap();
    assert_eq!(database.query("DELETE FROM app.t").unwrap().row_count, 3);
    assert_eq!(text(&database, "FROM dunlin_replica()"), "");
}

#[test]
fn read_binlog_shows_rows_with_or_without_their_definitions() {
    let (case, database) = (case!("mid-stream"), NativeDatabase::open(1));
    let list = |option: &str| {
        text(
            &database,
            &format!(
                "SELECT table_name, operation, before, after FROM read_binlog('{}'{option}) LIMIT 2",
                case.logs()[0].display()
            ),
        )
    };
    assert_eq!(
        list(", schema := 'CREATE TABLE app.t (id INT, v INT, s VARCHAR(9))'"),
        "t update {\"id\":2,\"v\":2,\"s\":\"updated\"} {\"id\":2,\"v\":20,\"s\":\"updated\"}\nt delete {\"id\":3,\"v\":3,\"s\":\"deleted\"} NULL"
    );
    assert!(list("").ends_with("t delete {\"@1\":3,\"@2\":3,\"@3\":\"deleted\"} NULL"));
}
