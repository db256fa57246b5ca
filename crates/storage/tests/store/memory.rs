//! Memory and file space are used in proportion to the live rows, and given back.

use dunlin_expr::table::TableName;
use dunlin_storage::{Object, Table};
use dunlin_vector::{ErrorKind, Pool, Value};

use crate::disk::Disk;
use crate::harness::{Harness, Row, batch, id_of, keyed_definition, keyed_row, keyed_rows, name};

/// About 100 bytes that do not compress.
fn bulky_rows(ids: std::ops::Range<i64>) -> Vec<Row> {
    let row = |id: i64| {
        let mut random = fastrand::Rng::with_seed(id as u64);
        let label: String = (0..100).map(|_| random.alphanumeric()).collect();
        vec![id.into(), random.i64(..).into(), label.as_str().into()]
    };
    ids.map(row).collect()
}

fn drop_table(harness: &Harness, table: &str) {
    let mut transaction = harness.begin();
    transaction.remove(&name(table));
    harness.run(transaction.commit()).unwrap();
    harness.finish_background();
}

#[test]
fn a_stored_table_may_be_much_larger_than_memory() {
    const LIMIT: u64 = 1 << 20;
    let rows = bulky_rows(0..45_000);
    let harness = Harness::open(Disk::default(), 4096, Pool::new(LIMIT)).ok().unwrap();
    harness.create("t", keyed_definition()).unwrap();
    harness.commit_change("t", None, &rows).unwrap();
    assert!(harness.rows("t").unwrap() == rows);
    let file = harness.close();
    assert!(file.len() as u64 > 4 * LIMIT);

    let harness = Harness::open(Disk::holding(file), 4096, Pool::new(LIMIT)).ok().unwrap();
    assert!(harness.disk.borrow().bytes_read < 200_000);
    assert_eq!(
        harness.commit_change("t", None, &bulky_rows(30_000..30_001)).unwrap_err().kind(),
        ErrorKind::Constraint
    );
    harness.commit_change("t", Some(&|row| id_of(row) % 3 > 0), &[]).unwrap();
    harness.finish_background();
    assert!(harness.rows("t").unwrap().iter().eq(rows.iter().step_by(3)));
}

#[test]
fn a_load_that_does_not_fit_leaves_nothing_behind() {
    let harness = Harness::in_memory(4096, Pool::new(1 << 20));
    harness.create("t", keyed_definition()).unwrap();
    let error = harness.commit_change("t", None, &bulky_rows(0..15_000)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::OutOfMemory);
    drop_table(&harness, "t");
    assert_eq!(harness.store.pool().used(), 0);
}

#[test]
fn a_backlog_puts_compaction_off_until_most_rows_are_dead_or_it_ends() {
    let harness = Harness::in_memory(1024, Pool::unlimited());
    harness.create("t", keyed_definition()).unwrap();
    harness.commit_change("t", None, &keyed_rows(0..3072)).unwrap();
    let dead_after = |doomed: &dyn Fn(&Row) -> bool| {
        harness.commit_change("t", Some(doomed), &[]).unwrap();
        harness.finish_background();
        let source = harness.source(&harness.begin(), "t");
        source.table().groups().iter().map(|group| group.dead_rows()).sum::<usize>()
    };
    let backlog = harness.store.backlog();
    assert_eq!(dead_after(&|row| id_of(row) % 3 == 0), 1024);
    assert_eq!(dead_after(&|row| id_of(row) % 3 == 1), 0);
    assert_eq!(dead_after(&|row| id_of(row) % 12 == 2), 256);
    drop(backlog);
    assert_eq!(dead_after(&|_| false), 0);
}

#[test]
fn ten_times_a_table_in_updates_leaves_it_compact() {
    const ROWS: i64 = 8192;
    let harness = Harness::in_memory(1024, Pool::unlimited());
    harness.create("t", keyed_definition()).unwrap();
    harness.commit_change("t", None, &keyed_rows(0..ROWS)).unwrap();
    let mut random = fastrand::Rng::with_seed(2);
    let mut expected = keyed_rows(0..ROWS);
    let mut fresh = None;
    for _ in 0..10 * ROWS / 32 {
        let mut rows: Vec<Row> =
            (0..32).map(|_| keyed_row(random.i64(0..ROWS), random.i64(0..ROWS))).collect();
        rows.sort_by_key(id_of);
        rows.dedup_by_key(|row| id_of(row));
        let (mut transaction, new) = (harness.begin(), batch(&keyed_definition(), &rows));
        let mut writer = transaction.writer(&name("t"), 1).unwrap();
        let ids: Vec<u64> = harness.run(writer.find(0, &new)).unwrap().into_iter().flatten().collect();
        fresh.get_or_insert(harness.store.pool().used());
        writer.delete(&ids).unwrap();
        harness.run(writer.append(new)).unwrap();
        harness.run(transaction.finish(writer)).unwrap();
        harness.run(transaction.commit()).unwrap();
        harness.step();
        rows.into_iter().for_each(|row| expected[id_of(&row) as usize] = row.clone());
    }
    harness.finish_background();
    assert!(harness.store.pool().used() < 2 * fresh.unwrap());

    // Scans that keep meeting dead rows have them removed.
    for _ in 0..4 {
        let mut rows = harness.rows("t").unwrap();
        rows.sort_by_key(id_of);
        assert!(rows == expected);
    }
    harness.finish_background();
    let source = harness.source(&harness.begin(), "t");
    assert!(source.table().groups().iter().all(|group| group.dead_rows() == 0));
    assert!(source.table().groups().len() < 24);
}

#[test]
fn statistics_are_refreshed_after_deletes_and_old_snapshots_keep_theirs() {
    let harness = Harness::in_memory(100, Pool::unlimited());
    harness.create("t", keyed_definition()).unwrap();
    harness.commit_change("t", None, &keyed_rows(0..100)).unwrap();
    let old = harness.begin();
    harness.commit_change("t", Some(&|row| id_of(row) >= 95), &[]).unwrap();
    let new = harness.source(&harness.begin(), "t");
    assert!(new.table().groups()[0].exact_statistics(0).is_none());
    harness.finish_background();
    assert_eq!(new.table().groups()[0].exact_statistics(0).unwrap().bounds, Some((0.into(), 94.into())));
    assert_eq!(
        harness.source(&old, "t").table().groups()[0].exact_statistics(0).unwrap().sum,
        Some(Value::from(4950))
    );
}

#[test]
fn file_space_is_reused_and_given_back() {
    let harness = Harness::on_file(Vec::new(), 4096);
    harness.create("t", keyed_definition()).unwrap();
    let rows = bulky_rows(0..12_000);
    harness.commit_change("t", None, &rows).unwrap();
    let loaded = harness.file().len();
    for _ in 0..5 {
        harness.commit_change("t", Some(&|_| true), &rows).unwrap();
    }
    assert!(harness.file().len() < loaded * 5 / 2);
    drop_table(&harness, "t");
    assert!(harness.file().len() < loaded / 10);
}

#[test]
fn temporary_tables_are_private_and_end_with_their_session() {
    let harness = Harness::on_file(Vec::new(), 8);
    let (temporary, mut transaction) = (TableName::new("temp", "t"), harness.begin());
    let mut writer = transaction.writer_of_new(&temporary, Table::new(keyed_definition()), 1);
    harness.run(writer.append(batch(&keyed_definition(), &keyed_rows(0..30)))).unwrap();
    harness.run(transaction.finish(writer)).unwrap();
    transaction.define(&TableName::new("other", ""), Object::Schema);
    harness.run(transaction.commit()).unwrap();

    assert!(harness.begin().get(&temporary).is_some());
    assert!(harness.store.begin(harness.store.new_session()).get(&temporary).is_none());
    assert!(Harness::on_file(harness.file(), 8).begin().get(&temporary).is_none());
    harness.store.end_session(harness.session);
    harness.finish_background();
    assert_eq!(harness.store.pool().used(), 0);
}
