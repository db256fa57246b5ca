//! What the names in one statement stand for.
//!
//! The binder cannot wait, so a file that is not open yet is noted and binding fails with `Rebind`.
//! Once opened, a file keeps its version for the rest of the statement.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use dunlin_expr::source::Source;
use dunlin_expr::table::TableName;
use dunlin_planner::bind_view_fields;
use dunlin_planner::catalog::{Catalog, Relation, StoredTable, TableCall};
use dunlin_planner::statement::Query;
use dunlin_vector::{ErrorKind, Field, Result, TypedValue, Value, bail};

use crate::database::Engine;
use crate::files::{FileSet, Format, SetCall, Showing};
use crate::memory;
use crate::replica;
use crate::settings::Settings;
use crate::table::Names;
use crate::table_function::{self, Resolved};

pub(crate) struct Resolver {
    engine: Arc<Engine>,
    names: Names,
    pub settings: Option<Settings>,
    /// Set while views are bound to list their columns, which a view over that list would do for ever.
    is_describing: AtomicBool,
    now_micros: i64,
    opened: HashMap<SetCall, Result<FileSet>>,
    missing: Mutex<Vec<SetCall>>,
    /// The queries that binding depends on, such as the one for the headings of a PIVOT.
    answers: HashMap<String, Arc<[Value]>>,
    questions: Mutex<Vec<(String, Query)>>,
}

impl Resolver {
    pub fn new(engine: Arc<Engine>, names: Names) -> Self {
        let now_micros = ((engine.config.clock)() * 1000.0) as i64;
        Self {
            engine,
            names,
            is_describing: false.into(),
            now_micros,
            opened: HashMap::new(),
            missing: Mutex::default(),
            answers: HashMap::new(),
            settings: None,
            questions: Mutex::default(),
        }
    }

    pub fn take_questions(&mut self) -> Vec<(String, Query)> {
        std::mem::take(self.questions.get_mut().unwrap())
    }

    pub fn learn(&mut self, key: String, values: Arc<[Value]>) {
        self.answers.insert(key, values);
    }

    /// Opens the files that were missed, and takes up what scans have learnt. Returns whether anything changed
    /// that could keep the statement from failing again with an error of this kind.
    pub async fn catch_up(&mut self, failure: ErrorKind, file_cache: bool) -> bool {
        if !matches!(failure, ErrorKind::Rebind | ErrorKind::Binding) {
            return false;
        }
        let missing = std::mem::take(self.missing.get_mut().unwrap());
        let mut has_changed = !missing.is_empty();
        for call in missing {
            if let Entry::Vacant(vacant) = self.opened.entry(call) {
                let files = FileSet::open(vacant.key(), file_cache, &self.engine).await;
                vacant.insert(files);
            }
        }
        for opened in self.opened.values_mut() {
            let Ok(files) = opened else { continue };
            match files.catch_up(failure == ErrorKind::Binding, &self.engine).await {
                Ok(false) => continue,
                Ok(true) => {}
                Err(error) => *opened = Err(error),
            }
            has_changed = true;
            self.answers.clear();
        }
        has_changed
    }

    fn file(&self, call: SetCall) -> Result<Arc<dyn Source>> {
        if let Some(files) = self.opened.get(&call) {
            return files.as_ref().map(|files| files.source.clone()).map_err(Clone::clone);
        }
        let name = call.patterns[0].clone();
        self.missing.lock().unwrap().push(call);
        bail!(Rebind, "{name} is not open yet")
    }

    fn view_fields(&self, view: &TableName) -> Result<Vec<Field>> {
        if self.is_describing.swap(true, Relaxed) {
            return Ok(Vec::new());
        }
        let fields = bind_view_fields(view, self);
        self.is_describing.store(false, Relaxed);
        // A view whose table is gone has no columns.
        fields.or_else(|error| if error.kind() == ErrorKind::Rebind { Err(error) } else { Ok(Vec::new()) })
    }
}

impl Catalog for Resolver {
    fn relation(&self, name: &[String]) -> Result<Option<Relation>> {
        if let Some(relation) = self.names.relation(name) {
            return Ok(Some(relation));
        }
        if let Some(source) = self.names.system_table(name, &|view| self.view_fields(view))? {
            return Ok(Some(Relation::Source(source)));
        }
        let name = name.join(".");
        if name.eq_ignore_ascii_case("reject_errors") {
            return Ok(Some(Relation::Source(self.engine.files.reject_errors())));
        }
        let format = Format::of_name(&name);
        let is_file_name = format.is_some() || name.contains(['/', '\\', '*']);
        let (function, options) = (String::new(), Vec::new());
        match self.file(SetCall { function, patterns: vec![name], format, options, showing: Showing::Rows }) {
            // Any other name might have been registered, and is otherwise a table that does not exist.
            Err(error) if !is_file_name && matches!(error.kind(), ErrorKind::Io | ErrorKind::Access) => {
                Ok(None)
            }
            source => Ok(Some(Relation::Source(source?))),
        }
    }

    fn member(&self, schema: &str, name: &str) -> Result<Option<Relation>> {
        Ok(self.names.relation(&[schema.to_owned(), name.to_owned()]))
    }

    fn table(&self, name: &[String]) -> Result<Option<StoredTable>> {
        self.names.table(name)
    }

    fn macro_named(&self, name: &[String]) -> Option<(Arc<TableName>, Arc<str>)> {
        self.names.macro_named(name)
    }

    fn setting(&self, name: &str) -> Option<TypedValue> {
        self.settings.as_ref()?.get(name, &self.engine)
    }

    fn type_named(&self, name: &str) -> Option<dunlin_vector::DataType> {
        self.names.type_named(name)
    }

    fn has_schema(&self, name: &str) -> bool {
        self.names.has_schema(name)
    }

    fn table_function(&self, call: &TableCall) -> Result<Option<Arc<dyn Source>>> {
        if let Some(source) = self.names.system_function(call)? {
            return Ok(Some(source));
        }
        if replica::FUNCTIONS.contains(&&*call.name) {
            return replica::table_function(call, &self.engine, &self.names.catalog).map(Some);
        }
        if call.name == memory::FUNCTION {
            return memory::usage(call, &self.engine).map(Some);
        }
        let source = |resolved| match resolved {
            Resolved::Source(source) => Ok(source),
            Resolved::File(call) => self.file(call),
        };
        table_function::resolve(call)?.map(source).transpose()
    }

    fn answer(&self, key: String, query: Query) -> Result<Arc<[Value]>> {
        if let Some(values) = self.answers.get(&key) {
            return Ok(values.clone());
        }
        self.questions.lock().unwrap().push((key, query));
        bail!(Rebind, "a query that binding depends on has not run yet")
    }

    fn now_micros(&self) -> Option<i64> {
        Some(self.now_micros)
    }

    fn relation_names(&self) -> Vec<String> {
        [self.names.relation_names(), self.engine.files.names()].concat()
    }

    fn table_function_names(&self) -> Vec<&'static str> {
        [&table_function::names()[..], &Names::FUNCTIONS, &replica::FUNCTIONS, &[memory::FUNCTION]].concat()
    }
}
