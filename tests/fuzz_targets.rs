//! Runs the bodies of the fuzz targets on a few changed inputs. Nothing else builds them without `cargo fuzz`.

#![cfg(not(target_arch = "wasm32"))]

#[path = "../fuzz/src/lib.rs"]
mod targets;

/// A target panics if the engine does, or if a call waits for nothing.
fn with_changed_bytes(target: fn(&[u8]), seed: &[u8]) {
    let mut random = fastrand::Rng::with_seed(9);
    target(seed);
    for _ in 0..40 {
        let mut input = seed.to_vec();
        for _ in 0..random.usize(1..4) {
            input[random.usize(..seed.len())] ^= 1 << random.u8(..8);
        }
        target(&input);
    }
}

#[test]
fn files() {
    with_changed_bytes(targets::arrow, include_bytes!("data/arrow/deltas.arrows"));
    with_changed_bytes(targets::csv, include_bytes!("data/csv/orders.csv"));
    with_changed_bytes(targets::json, br#"{"a": 1, "b": [1.5, null]} {"a": "2024-02-29", "c": {"d": true}}"#);
    with_changed_bytes(targets::parquet, include_bytes!("data/parquet/duckdb_types.parquet"));
}

/// Real logs are damaged in `replica/faults.rs`.
#[test]
fn the_start_of_a_log() {
    with_changed_bytes(targets::binlog, b"\xfebin\0\0\0\0\x0f\x01\0\0\0\x17\0\0\0\x1b\0\0\0\0\0\x04\x008.");
}

#[test]
fn a_database_file() {
    with_changed_bytes(targets::database, &[0, 4, 1, 90, 2, 255]);
}

#[test]
fn sql() {
    with_changed_bytes(
        targets::sql,
        b"SELECT t.a + 1, u.b[2] FROM t JOIN u USING (a) WHERE t.c < 9 ORDER BY 1",
    );
}
