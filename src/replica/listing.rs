//! `read_binlog`: a log's changes as rows. The log is framed in order, and its runs decoded side by side.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use dunlin_binlog::{
    Catalog, Change, Clock, Decoded, Filter, Images, Operation, Position, Purpose, Reader, Run, Script,
    decode,
};
use dunlin_expr::source::{Morsel, Opening, Scan, Source, Window};
use dunlin_expr::text::write_row;
use dunlin_planner::catalog::TableCall;
use dunlin_storage::Queue;
use dunlin_vector::{Array, BATCH_ROWS, DataType, Field, Result, Value, Vector, bail, error};

use super::read::Chunks;
use super::status::{count, fields, optional};
use crate::database::Engine;

const COLUMNS: &str = "time@ gtid last_committed# sequence_number# commit_id# table_schema table_name operation \
    before{ after{ statement file position#";
/// For the planner, which must guess before any file is open.
const ESTIMATED_ROWS: f64 = 1e6;

pub struct Listing {
    engine: Arc<Engine>,
    files: Vec<String>,
    catalog: Arc<Catalog>,
    fields: Vec<Field>,
}

impl Listing {
    pub fn new(call: &TableCall, engine: &Arc<Engine>) -> Result<Self> {
        let names = match &call.arguments[..] {
            [only] => {
                if let Value::List(names) = &only.value {
                    &names[..]
                } else {
                    std::slice::from_ref(&only.value)
                }
            }
            _ => &[Value::Null],
        };
        let files =
            names.iter().map(|name| Some(name.as_text()?.to_owned())).collect::<Option<Vec<String>>>();
        let files = files
            .ok_or_else(|| error!(Binding, "read_binlog takes the name of a file, or a list of them"))?;
        let mut script = Script::new(Arc::new(Catalog::new(Filter::new(None, &[])?)), Position::default());
        for (option, value) in &call.options {
            let Some(mut text) = value.value.as_text().filter(|_| option == "schema") else {
                bail!(Binding, "the only option of read_binlog is schema, which is a text");
            };
            while !text.is_empty() {
                script.step(&mut text)?;
            }
        }
        Ok(Self { engine: engine.clone(), files, catalog: Arc::new(script.catalog), fields: fields(COLUMNS) })
    }
}

impl Source for Listing {
    fn name(&self) -> &str {
        "read_binlog"
    }

    fn fields(&self) -> &[Field] {
        &self.fields
    }

    fn estimated_rows(&self) -> f64 {
        ESTIMATED_ROWS
    }

    fn scan(self: Arc<Self>, columns: &[usize]) -> Result<Arc<dyn Scan>> {
        let reader =
            Reader::new(Purpose::Listing, Position::default(), self.catalog.clone(), &self.engine.pool);
        let files = self.files.iter().cloned().collect();
        let cursor = Cursor {
            reader: reader.limited(None, BATCH_ROWS),
            files,
            chunks: None,
            runs: VecDeque::new(),
            outcome: Ok(()),
        };
        let columns = columns.iter().map(|&column| self.fields[column].clone()).collect();
        Ok(Arc::new(ListingScan {
            engine: self.engine.clone(),
            columns,
            turns: Queue::default(),
            cursor: Some(cursor).into(),
        }))
    }
}

struct ListingScan {
    engine: Arc<Engine>,
    columns: Arc<[Field]>,
    turns: Queue,
    /// Taken out by whoever has the turn.
    cursor: Mutex<Option<Cursor>>,
}

struct Cursor {
    reader: Reader,
    files: VecDeque<String>,
    chunks: Option<Chunks>,
    runs: VecDeque<Run>,
    /// What comes after those runs.
    outcome: Result<()>,
}

impl Cursor {
    async fn next(&mut self, engine: &Engine) -> Result<Option<Run>> {
        while self.runs.is_empty() {
            self.outcome.clone()?;
            if let Some(read) = self.chunks.as_mut().and_then(Chunks::next) {
                let runs;
                (runs, self.outcome) = self.reader.push(&read.await?);
                self.runs = runs.into();
                continue;
            }
            self.reader.finish_file()?;
            let Some(name) = self.files.pop_front() else { break };
            let own_name = name.rsplit(['/', '\\']).next().map(str::to_owned);
            self.chunks =
                Some(Chunks::start(engine.host.open(&name).await?, own_name, &mut self.reader).await?);
        }
        Ok(self.runs.pop_front())
    }
}

impl Scan for ListingScan {
    fn morsel_count(&self) -> Option<usize> {
        None
    }

    fn open(self: Arc<Self>, _: usize) -> Opening {
        let turn = self.turns.join();
        Box::pin(async move {
            turn.wait().await;
            // It is gone if an earlier morsel has failed, and that fails the query.
            let Some(mut cursor) = self.cursor.lock().unwrap().take() else { return Ok(None) };
            let run = cursor.next(&self.engine).await?;
            *self.cursor.lock().unwrap() = Some(cursor);
            drop(turn);
            let Some(run) = run else { return Ok(None) };
            let mut decoded = decode(run, self.engine.pool.clone()).await?;
            decoded.error.take().map_or(Ok(()), Err)?;
            let statements =
                (0..decoded.run.statements.len()).map(|statement| (0, Item::Statement(statement)));
            let changes = |transaction| {
                decoded.changes(transaction).iter().map(move |&it| (transaction, Item::Change(it)))
            };
            let rows = statements.chain((0..decoded.transactions()).flat_map(changes)).collect();
            Ok(Some(
                Box::new(ListingMorsel { decoded, rows, columns: self.columns.clone(), window: 0..0 }) as _
            ))
        })
    }
}

enum Item {
    Statement(usize),
    Change(Change),
}

struct ListingMorsel {
    decoded: Decoded,
    /// Each with its transaction.
    rows: Vec<(usize, Item)>,
    columns: Arc<[Field]>,
    window: Range<usize>,
}

impl Morsel for ListingMorsel {
    fn advance(&mut self, max_rows: usize) -> Result<Option<Window>> {
        self.window = self.window.end..self.rows.len().min(self.window.end + max_rows);
        Ok((!self.window.is_empty()).then(|| Window::full(self.window.len())))
    }

    fn read(&mut self, column: usize, selection: Option<&[u32]>) -> Result<Vector> {
        let (Field { name, data_type }, rows) = (&self.columns[column], &self.rows[self.window.clone()]);
        let value = |(transaction, item): &(usize, Item)| self.value(name, *transaction, item);
        let values: Vec<Value> = match selection {
            Some(selection) => selection.iter().map(|&row| value(&rows[row as usize])).collect(),
            None => rows.iter().map(value).collect(),
        };
        Ok(Array::from_values(data_type, &values).into())
    }
}

impl ListingMorsel {
    fn value(&self, column: &str, transaction: usize, item: &Item) -> Value {
        let (run, images) =
            (&self.decoded.run, |change: &Change| &self.decoded.images[change.images as usize]);
        let transaction = &run.transactions[transaction];
        let number = |number: u64| count(number.min(i64::MAX as u64));
        match (column, item, transaction.clock) {
            ("time", ..) => transaction.commit_time.into(),
            ("gtid", ..) => optional(transaction.gtid.as_ref().map(|gtid| gtid.to_string()).as_deref()),
            ("last_committed", _, Clock::Logical { last_committed, .. }) => number(last_committed),
            ("sequence_number", _, Clock::Logical { sequence_number, .. }) => number(sequence_number),
            ("commit_id", _, Clock::CommitId(id)) => number(id),
            ("table_schema", Item::Change(change), _) => images(change).table.name.schema.as_str().into(),
            ("table_name", Item::Change(change), _) => images(change).table.name.table.as_str().into(),
            ("operation", Item::Statement(_), _) => "statement".into(),
            ("operation", Item::Change(change), _) => match change.operation {
                Operation::Insert => "insert".into(),
                Operation::Update => "update".into(),
                Operation::Delete => "delete".into(),
            },
            ("before", Item::Change(change), _) if change.operation != Operation::Insert => {
                image(images(change), change, false)
            }
            ("after", Item::Change(change), _) if change.operation != Operation::Delete => {
                image(images(change), change, true)
            }
            ("statement", Item::Statement(statement), _) => run.statements[*statement].as_str().into(),
            ("file", ..) => optional(run.start.file.as_deref()),
            ("position", ..) => count(transaction.offsets.end),
            _ => Value::Null,
        }
    }
}

/// An object with the columns that the log has. A partial JSON update is not the column's value, and is left out.
fn image(images: &Images, change: &Change, is_after: bool) -> Value {
    let (arrays, row) =
        if is_after { (&images.after, change.after) } else { (&images.before, change.before) };
    let (mut object, mut text) = (vec![b'{'], Vec::new());
    for (index, &position) in images.logged(change)[usize::from(is_after)].iter().enumerate() {
        let Field { name, data_type } = images.table.columns[position].field();
        object.extend((index > 0).then_some(b','));
        dunlin_binlog::write_json_string(name.as_bytes(), &mut object);
        object.push(b':');
        match arrays[position].as_ref().filter(|array| array.is_valid(row as usize)) {
            None => object.extend(b"null"),
            Some(array) if data_type.is_numeric() || data_type == DataType::Json => {
                write_row(&mut object, array, row as usize, &data_type)
            }
            Some(array) => {
                text.clear();
                write_row(&mut text, array, row as usize, &data_type);
                dunlin_binlog::write_json_string(&text, &mut object);
            }
        }
    }
    object.push(b'}');
    Value::String(object.into())
}
