//! Each kind of join and exchange is chosen with default settings, and EXPLAIN ANALYZE counts what happened.

#![cfg(not(target_arch = "wasm32"))]

use dunlin::native::NativeDatabase;
use serde_json::{Value, json};

/// Enough rows to be worth several workers.
const BIG: &str = "range(300000) big(i)";

fn explained(database: &NativeDatabase, options: &str, query: &str) -> String {
    let output = database.query(&format!("EXPLAIN {options} {query}")).unwrap();
    output.text_rows().remove(0).remove(1).unwrap()
}

struct Report(Value);

impl Report {
    fn on(database: &NativeDatabase, query: &str) -> Self {
        Self(serde_json::from_str(&explained(database, "(ANALYZE, FORMAT JSON)", query)).unwrap())
    }

    fn of(query: &str) -> Self {
        Self::on(&NativeDatabase::open(2), query)
    }

    fn pipelines(&self) -> &[Value] {
        self.0["pipelines"].as_array().unwrap()
    }

    fn operators(&self) -> impl DoubleEndedIterator<Item = &Value> {
        self.pipelines().iter().flat_map(|pipeline| pipeline["operators"].as_array().unwrap())
    }

    /// Checks that some operator has all these facts.
    #[track_caller]
    fn has(&self, facts: Value) -> &Self {
        let fits =
            |operator: &Value| facts.as_object().unwrap().iter().all(|(key, fact)| operator[key] == *fact);
        assert!(self.operators().any(fits), "no operator has {facts} in {:#}", self.0);
        self
    }
}

#[test]
fn each_kind_of_join_is_chosen() {
    let (large, small) = ("range(5000) large(i)", "range(10) small(j)");
    for (kind, query) in [
        ("inner", format!("FROM {small} JOIN {large} ON i = j")),
        ("left", format!("FROM {large} LEFT JOIN {small} ON i = j")),
        ("right", format!("FROM {small} LEFT JOIN {large} ON i = j")),
        ("full", format!("FROM {large} FULL JOIN {small} ON i = j")),
        ("semi", format!("FROM {large} WHERE i IN (FROM {small})")),
        ("anti", format!("FROM {large} WHERE NOT EXISTS (FROM {small} WHERE j = i)")),
        ("right_semi_or_anti", format!("FROM {small} WHERE EXISTS (FROM {large} WHERE j = i % 100)")),
        ("mark", format!("SELECT EXISTS (FROM {small} WHERE j = i) FROM {large}")),
        ("single", format!("SELECT (SELECT j FROM {small} WHERE j * 2 = i) FROM {large}")),
    ] {
        Report::of(&query).has(json!({"name": "Hash join", "kind": kind, "from_pipeline": 1}));
    }
    Report::of(&format!("FROM {large} JOIN {small} ON i + j = 3"))
        .has(json!({"name": "Nested loop join", "rows": 4}));
}

#[test]
fn the_keys_decide_the_index_and_the_filter_of_a_join() {
    let database = NativeDatabase::open(1);
    database
        .script("CREATE TABLE t AS SELECT i AS dense, i * 1000000007 AS sparse FROM range(5000) r(i)")
        .unwrap();
    for (key, index, filter) in [("dense", "direct", "bitmap"), ("sparse", "hashed", "bloom")] {
        Report::on(&database, &format!("FROM t JOIN t u USING ({key}) WHERE u.dense + u.sparse < 1e10"))
            .has(json!({"name": "Hash join", "index": index, "rows": 10}))
            .has(json!({"name": "Scan", "key_filters": [filter]}));
    }
}

#[test]
fn each_kind_of_exchange_is_chosen() {
    let (by_hash, by_range) = (["repartition by hash", "distribute"], ["repartition by range", "distribute"]);
    Report::of(&format!("SELECT i FROM {BIG} JOIN range(7) small(j) ON i % 1000 = j"))
        .has(json!({"name": "Scan", "exchanges": ["distribute"]}))
        .has(json!({"name": "Hash join", "exchanges": ["broadcast"], "rows": 2100}))
        .has(json!({"name": "Output", "exchanges": ["gather in order"]}));
    Report::of(&format!("SELECT i FROM {BIG} ORDER BY -i"))
        .has(json!({"name": "Sort", "exchanges": ["gather"]}))
        .has(json!({"name": "Sort", "from_pipeline": 1, "exchanges": by_range}));

    // How tables are merged depends on how many workers took morsels, which is up to the system's scheduler.
    let database = NativeDatabase::open(8);
    for (key, exchanges) in [
        ("i % 3", json!(["gather"])),
        ("-i * 1000000007", json!(by_hash)),
        ("-i", json!(by_range)),
        ("i // 3", json!(["merge where ranges overlap", "distribute"])),
    ] {
        let query = format!("SELECT {key}, count(*) FROM range(1000000) big(i) GROUP BY ALL");
        let is_chosen = |report: Report| report.pipelines()[1]["operators"][0]["exchanges"] == exchanges;
        assert!((0..20).any(|_| is_chosen(Report::on(&database, &query))), "{exchanges} for {key}");
    }
}

#[test]
fn a_small_or_capped_query_runs_serially_with_no_exchange() {
    for query in
        ["SELECT sum(i) FROM range(100) t(i)", &format!("SELECT sum(i) FROM {BIG} OPTION (MAXDOP 1)")]
    {
        let report = Report::of(query);
        assert!(report.pipelines().iter().all(|pipeline| pipeline["degree"] == 1), "{query}");
        assert!(report.operators().all(|operator| operator["exchanges"].is_null()), "{query}");
    }
}

#[test]
fn workers_account_for_every_row() {
    let report = Report::of(&format!("SELECT i FROM {BIG} WHERE i % 10 = 0"));
    report.has(json!({"scanned_rows": 300_000, "removed_by_conditions": 270_000, "rows": 30_000}));
    let workers = report.pipelines()[0]["per_worker"].as_array().unwrap();
    let total = |key: &str| workers.iter().map(|worker| worker[key].as_u64().unwrap()).sum::<u64>();
    assert_eq!((workers.len(), total("scanned_rows"), total("rows")), (2, 300_000, 30_000));
    assert_eq!(report.pipelines()[0]["morsels"], total("morsels"));
    assert!(workers.iter().all(|worker| worker["busy_ms"].is_number() && worker["waiting_ms"].is_number()));
    assert_eq!(report.0["rows"], 30_000);
}

#[test]
fn spans_lie_within_their_pipeline_and_cover_the_busy_time() {
    /// Times are written to a microsecond.
    const ROUNDING: f64 = 0.002;
    let report = Report::of(&format!("SELECT i % 3, count(*) FROM {BIG} GROUP BY ALL"));
    let number = |value: &Value| value.as_f64().unwrap();
    assert_eq!(number(&report.pipelines()[0]["start_ms"]), 0.0);
    assert!(number(&report.pipelines()[1]["start_ms"]) > 0.0);
    for pipeline in report.pipelines() {
        for worker in pipeline["per_worker"].as_array().unwrap() {
            let (mut reached, mut covered) = (number(&pipeline["start_ms"]), 0.0);
            for span in worker["spans"].as_array().unwrap() {
                let (start, end) = (number(&span[0]), number(&span[1]));
                assert!(reached <= start && start <= end, "{pipeline}");
                (reached, covered) = (end, covered + end - start + ROUNDING);
            }
            assert!(covered >= number(&worker["busy_ms"]), "{pipeline}");
            assert!(reached <= number(&pipeline["start_ms"]) + number(&pipeline["time_ms"]) + ROUNDING);
        }
    }
}

#[test]
fn row_groups_are_counted_by_class() {
    let database = NativeDatabase::open(1);
    database.script("SET row_group_rows = 100; CREATE TABLE t AS FROM range(1000) r(i)").unwrap();
    let classes = json!({"irrelevant": 6, "relevant": 3, "possibly_relevant": 1});
    Report::on(&database, "FROM t WHERE i < 350")
        .has(classes.clone())
        .has(json!({"scanned_rows": 400, "rows": 350}));
    Report::on(&database, "SELECT sum(i) FROM t WHERE i < 350")
        .has(classes)
        .has(json!({"summarized": 3, "rows": 50}));
}

#[test]
fn bytes_are_counted_for_each_scan() {
    let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("explain.csv");
    let rows = "1,one\n2,two\n3,three\n";
    std::fs::write(&path, format!("id,name\n{rows}")).unwrap();
    let database = NativeDatabase::open(1);
    for _ in 0..2 {
        Report::on(&database, &format!("FROM '{}'", path.display()))
            .has(json!({"rows": 3, "bytes_read": rows.len()}));
    }
}

#[test]
fn a_pipeline_stopped_by_a_limit_still_reports() {
    let report = Report::of("FROM range(1000000000000) LIMIT 3");
    let pipeline = &report.pipelines()[0];
    assert_eq!((&pipeline["status"], &report.0["rows"]), (&json!("stopped"), &json!(3)));
    assert!(pipeline["operators"][0]["rows"].as_u64() >= Some(3));
}

#[test]
fn without_analyze_nothing_runs() {
    let database = NativeDatabase::open(1);
    let query = "SELECT ('a \"quote\"\n' || i)::INT FROM range(5) t(i)";
    let report = Report(serde_json::from_str(&explained(&database, "(FORMAT JSON)", query)).unwrap());
    report.has(json!({"name": "Scan", "estimated_rows": 5, "rows": null}));
    assert_eq!((&report.0["plan"][1]["name"], &report.0["plan"][1]["depth"]), (&json!("Scan"), &json!(1)));
    let text = explained(&database, "", query);
    assert!(text.contains("Scan source=range") && text.contains(": BIGINT = input 0"), "{text}");
    assert!(database.query(&format!("EXPLAIN ANALYZE {query}")).is_err());
}
