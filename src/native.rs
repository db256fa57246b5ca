//! A host on the standard library, with local files and threads, for tests and the edit loop.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::{SystemTime, UNIX_EPOCH};

use dunlin_expr::io::{DatabaseOperation, ExportStep, FileInfo, Operation, Reply, TemporaryOperation};
use dunlin_expr::text::write_row;
use dunlin_vector::{Block, Result, bail, error};

use crate::{Call, Config, Connection, Database, Delivery, Output, Parameters};

const MEMORY_LIMIT: u64 = 3 << 30;

/// A database whose coordinator is the thread that opened it.
pub struct NativeDatabase {
    pub database: Database,
    pub connection: Connection,
    file: Mutex<Option<File>>,
    temporary: Mutex<Option<File>>,
}

impl NativeDatabase {
    pub fn open(threads: usize) -> Self {
        let coordinator = std::thread::current();
        let wake = Arc::new(move || coordinator.unpark());
        // So that degrees are the same on any machine.
        let database =
            Database::new(Config { threads, cores: threads, memory_limit: MEMORY_LIMIT, clock, wake });
        for _ in 1..threads {
            let database = database.clone();
            std::thread::spawn(move || database.work());
        }
        Self { connection: database.connect(), database, file: Mutex::default(), temporary: Mutex::default() }
    }

    pub fn query(&self, sql: &str) -> Result<Output> {
        self.wait(&mut self.connection.query(sql, Parameters::default(), Delivery::Whole))
    }

    pub fn script(&self, sql: &str) -> Result<Output> {
        self.wait(&mut self.connection.script(sql))
    }

    /// Drives the database until `call` has an output.
    pub fn wait(&self, call: &mut Call) -> Result<Output> {
        loop {
            let is_busy = self.turn();
            match call.poll() {
                Poll::Ready(output) => return output,
                Poll::Pending if is_busy => {}
                Poll::Pending => std::thread::park(),
            }
        }
    }

    /// Runs one task's turn and serves its requests. Returns whether there may be more to do at once.
    pub fn turn(&self) -> bool {
        let mut is_busy = self.database.run(|| false);
        for request in self.database.host().take_requests() {
            request.responder.respond(self.serve(request.operation));
            is_busy = true;
        }
        is_busy
    }

    pub fn serve(&self, operation: Operation) -> Result<Reply> {
        match operation {
            Operation::Stat { name } => stat(&name).map(Reply::File),
            Operation::Read { file, offset, len, buffer } => {
                read(&file, offset, len, buffer).map(Reply::Bytes)
            }
            Operation::List { pattern } => list(&pattern).map(Reply::Names),
            Operation::Export { id, name, step } => {
                export(id, &name, step).map_err(|cause| error!(Io, "{name}: {cause}"))
            }
            Operation::Database(operation) => serve_database(&mut self.file.lock().unwrap(), operation)
                .map_err(|cause| error!(Io, "the database file: {cause}")),
            Operation::Temporary(operation) => {
                serve_temporary(&mut self.temporary.lock().unwrap(), operation)
                    .map_err(|cause| error!(Io, "temporary storage: {cause}"))
            }
        }
    }
}

impl Drop for NativeDatabase {
    fn drop(&mut self) {
        self.database.close();
    }
}

impl Output {
    /// Every value in its text form, or `None` for NULL.
    pub fn text_rows(&self) -> Vec<Vec<Option<String>>> {
        let mut rows = Vec::new();
        for batch in &self.batches {
            let columns: Vec<_> = batch.columns.iter().map(|column| column.flat()).collect();
            rows.extend((0..batch.len).map(|row| {
                let cells = columns.iter().zip(self.fields.iter()).map(|(column, field)| {
                    column.is_valid(row).then(|| {
                        let mut text = Vec::new();
                        write_row(&mut text, column, row, &field.data_type);
                        String::from_utf8_lossy(&text).into_owned()
                    })
                });
                cells.collect()
            }));
        }
        rows
    }
}

fn clock() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0.0, |elapsed| elapsed.as_secs_f64() * 1000.0)
}

fn serve_database(open: &mut Option<File>, operation: DatabaseOperation) -> std::io::Result<Reply> {
    match (operation, open.as_mut()) {
        (DatabaseOperation::Open { path }, _) => {
            let file = File::options().read(true).write(true).create(true).truncate(false).open(&path)?;
            file.try_lock()
                .map_err(|cause| std::io::Error::other(format!("{path} is already open: {cause}")))?;
            return Ok(Reply::Size(open.insert(file).metadata()?.len()));
        }
        (_, None) => return Err(std::io::Error::other("it is closed")),
        (DatabaseOperation::Read { offset, len, mut buffer }, Some(file)) => {
            file.seek(SeekFrom::Start(offset))?;
            file.take(len as u64).read_to_end(buffer.reserve(len).map_err(std::io::Error::other)?)?;
            return Ok(Reply::Bytes(buffer));
        }
        (DatabaseOperation::Write { offset, bytes }, Some(file)) => {
            file.seek(SeekFrom::Start(offset))?;
            file.write_all(&bytes)?;
        }
        (DatabaseOperation::Sync, Some(file)) => file.sync_data()?,
        (DatabaseOperation::Truncate { size }, Some(file)) => file.set_len(size)?,
        (DatabaseOperation::Close, Some(_)) => *open = None,
    }
    Ok(Reply::Done)
}

fn export(id: u32, name: &str, step: ExportStep) -> std::io::Result<Reply> {
    let draft = format!("{name}.{}-{id}.tmp", std::process::id());
    match step {
        ExportStep::Create => return File::create(draft).map(|_| Reply::Size(0)),
        ExportStep::Write(bytes) => File::options().append(true).open(draft)?.write_all(&bytes)?,
        ExportStep::Commit => std::fs::rename(draft, name)?,
        ExportStep::Abort | ExportStep::Release => std::fs::remove_file(draft)?,
    }
    Ok(Reply::Done)
}

fn list(pattern: &str) -> Result<Vec<String>> {
    if stat(pattern).is_ok() {
        return Ok(vec![pattern.to_owned()]);
    }
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let files = if pattern.ends_with("**") { &format!("{pattern}/*") } else { pattern };
    let paths = glob::glob_with(files, options).map_err(|cause| error!(Io, "{pattern}: {cause}"))?;
    Ok(paths.flatten().filter(|path| path.is_file()).map(|path| path.display().to_string()).collect())
}

fn serve_temporary(open: &mut Option<File>, operation: TemporaryOperation) -> std::io::Result<Reply> {
    let operation = match operation {
        TemporaryOperation::Write { offset, bytes } => DatabaseOperation::Write { offset, bytes },
        TemporaryOperation::Read { offset, len, buffer } => DatabaseOperation::Read { offset, len, buffer },
        TemporaryOperation::Remove => DatabaseOperation::Close,
    };
    if open.is_none() {
        *open = Some(tempfile::tempfile()?);
    }
    serve_database(open, operation)
}

fn stat(name: &str) -> Result<FileInfo> {
    let metadata = std::fs::metadata(name).map_err(|cause| error!(Io, "{name}: {cause}"))?;
    if !metadata.is_file() {
        bail!(Io, "{name} is not a file");
    }
    Ok(FileInfo {
        name: name.to_owned(),
        size: metadata.len(),
        version: format!("{:?}", metadata.modified().ok()),
    })
}

fn read(info: &FileInfo, offset: u64, len: usize, mut buffer: Block<u8>) -> Result<Block<u8>> {
    if stat(&info.name)? != *info {
        bail!(Io, "{}: the file changed while it was being read", info.name);
    }
    let target = buffer.reserve(len)?;
    let outcome = File::open(&info.name).and_then(|mut file| {
        file.seek(SeekFrom::Start(offset))?;
        file.take(len as u64).read_to_end(target)
    });
    outcome.map_err(|cause| error!(Io, "{}: {cause}", info.name))?;
    Ok(buffer)
}
