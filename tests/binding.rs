//! Binding starts over after files are opened, so it must ask for as many as it can at once.

#![cfg(not(target_arch = "wasm32"))]

use std::sync::{Arc, Mutex};

use dunlin::{ErrorKind, Parameters, Result};
use dunlin_expr::source::Source;
use dunlin_planner::catalog::{Catalog, Relation, TableCall};
use dunlin_planner::{bind, parse};
use dunlin_vector::bail;

/// No file is ever open.
#[derive(Default)]
struct Asked(Mutex<Vec<String>>);

impl Catalog for Asked {
    fn relation(&self, name: &[String]) -> Result<Option<Relation>> {
        self.0.lock().unwrap().push(name.join("."));
        bail!(Rebind, "it is not open yet")
    }

    fn table_function(&self, _: &TableCall) -> Result<Option<Arc<dyn Source>>> {
        Ok(None)
    }

    fn relation_names(&self) -> Vec<String> {
        Vec::new()
    }
}

#[test]
fn the_files_of_a_union_are_asked_for_in_one_round() {
    let sql = "WITH w AS (SELECT 1) FROM 'a.csv' UNION ALL SELECT nothing UNION ALL FROM w
        UNION ALL (FROM 'b.csv' EXCEPT FROM 'c.csv') UNION ALL FROM 'd.csv'";
    let asked = Asked::default();
    let outcome = bind(&parse(sql).unwrap(), &Parameters::default(), &asked);
    assert_eq!(outcome.err().map(|error| error.kind()), Some(ErrorKind::Rebind));
    assert_eq!(*asked.0.lock().unwrap(), ["a.csv", "b.csv", "c.csv", "d.csv"]);
}
