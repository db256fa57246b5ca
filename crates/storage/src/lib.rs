//! The column store: transactional tables in row groups, in memory or in one file.
//!
//! ```text
//! Store ─ Catalog ─ Table ─ Group ┬ RowGroup ┬ RowIds
//!                                 │          └ Slot ─ Pack     one per column
//!                                 └ Marks
//! ```
//!
//! Everything from the catalog down is immutable and shared. A snapshot is one catalog; a transaction
//! copies the path to what it changes; a commit swaps one pointer. So readers take no locks, undoing is
//! dropping, and memory and file space are freed when the last snapshot that needs them ends.
//!
//! A row gets an id when it is inserted and keeps it until it is deleted, and ids ascend through a table.
//! Pending deletes and the log name rows by id, so compaction moves rows without anyone noticing.

mod append;
mod bits;
mod catalog;
mod claims;
mod commit;
mod compact;
mod dictionary;
mod estimate;
mod file;
mod group;
mod key;
mod marks;
mod pack;
mod queue;
mod row_ids;
mod scan;
mod slot;
mod store;
mod table;
mod transaction;
mod writer;

pub use catalog::{Catalog, Entry, Object, Session};
pub use compact::Backlog;
pub use dictionary::{Dictionary, OpenDictionary};
pub use file::space::Space;
pub use group::Group;
pub use pack::{Encoding, Pack, PackStatistics};
pub use queue::{Queue, Turn};
pub use scan::TableSource;
pub use slot::Slot;
pub use store::{GROUP_ROWS, Spawn, Store};
pub use table::Table;
pub use transaction::Transaction;
pub use writer::Writer;
