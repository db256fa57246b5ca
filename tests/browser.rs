//! Real queries in a browser's worker, on the engine without its TypeScript: `wasm-pack test --headless --chrome`.

#![cfg(target_arch = "wasm32")]

use std::sync::Arc;
use std::task::Poll;

use dunlin::{Config, Database, Delivery, ErrorKind, Parameters, Result};
use dunlin_expr::io::{FileInfo, Operation, Reply};
use dunlin_vector::{Value, bail};
use wasm_bindgen_test::{wasm_bindgen_test, wasm_bindgen_test_configure};

wasm_bindgen_test_configure!(run_in_dedicated_worker);

const TRIPS: &[u8] = b"city,fare\nOslo,10\nLima,7\nOslo,5\n\"Rio, RJ\",\n";

fn open() -> Database {
    Database::new(Config {
        threads: 1,
        cores: 1,
        memory_limit: 256 << 20,
        clock: js_sys::Date::now,
        wake: Arc::new(|| {}),
    })
}

fn serve(operation: Operation) -> Result<Reply> {
    match operation {
        Operation::Stat { name } if name == "trips.csv" => {
            Ok(Reply::File(FileInfo { name, size: TRIPS.len() as u64, version: String::new() }))
        }
        Operation::Read { offset, len, mut buffer, .. } => {
            buffer.extend_from_slice(&TRIPS[offset as usize..][..len])?;
            Ok(Reply::Bytes(buffer))
        }
        _ => bail!(Io, "no such file"),
    }
}

/// The rows of a script's last statement.
fn rows(database: &Database, sql: &str) -> Result<Vec<Vec<Value>>> {
    let mut call = database.connect().script(sql);
    let output = loop {
        database.run(|| false);
        for request in database.host().take_requests() {
            request.responder.respond(serve(request.operation));
        }
        if let Poll::Ready(output) = call.poll() {
            break output?;
        }
    };
    let rows = output.batches.iter().flat_map(|batch| {
        (0..batch.len).map(|row| batch.columns.iter().map(|column| column.value(row)).collect())
    });
    Ok(rows.collect())
}

#[wasm_bindgen_test]
fn groups_and_sorts_a_csv_file() {
    let answer =
        rows(&open(), "SELECT city, sum(fare) FROM 'trips.csv' GROUP BY ALL ORDER BY 2 DESC").unwrap();
    let expected: [[Value; 2]; 3] =
        [["Oslo".into(), 15.into()], ["Lima".into(), 7.into()], ["Rio, RJ".into(), Value::Null]];
    assert_eq!(answer, expected);
}

#[wasm_bindgen_test]
fn joins_a_table_and_computes_on_many_batches() {
    let sql = "CREATE TABLE evens AS SELECT i * 2 AS n FROM range(100000) t(i);
               SELECT count(*), sum(abs(n - 75000)), max(n / 8) FROM evens JOIN range(150000) t(i) ON n = i";
    let distances: i64 = (0..150_000).step_by(2).map(|n: i64| (n - 75_000).abs()).sum();
    let expected: [Value; 3] = [75_000.into(), distances.into(), (149_998.0 / 8.0).into()];
    assert_eq!(rows(&open(), sql).unwrap(), [expected]);
}

#[wasm_bindgen_test]
fn an_error_leaves_the_database_working() {
    let database = open();
    let kind = |sql| rows(&database, sql).unwrap_err().kind();
    assert_eq!(kind("SELECT 2147483647 + i::INTEGER FROM range(5) t(i)"), ErrorKind::Conversion);
    assert_eq!(kind("FROM 'missing.csv'"), ErrorKind::Io);
    assert_eq!(rows(&database, "SELECT 6 * 7").unwrap(), [[Value::Integer(42)]]);
}

#[wasm_bindgen_test]
fn a_small_query_overtakes_a_huge_one() {
    let database = open();
    let sql = "SELECT count(*) FROM range(3000000) a(x), range(3000000) b(y) WHERE (x + y) % 7 = 3";
    let mut huge = database.connect().query(sql, Parameters::default(), Delivery::Whole);
    for _ in 0..200 {
        database.run(|| false);
    }
    assert_eq!(rows(&database, "SELECT 1").unwrap(), [[Value::Integer(1)]]);
    assert!(huge.poll().is_pending());
}
