//! MySQL and MariaDB binary logs, from bytes to the net change of each table. It does no I/O, starts no
//! tasks and stores no rows: its user does all three.
//!
//! ```text
//! bytes ─ Reader ─ Run ─ decode ─ Decoded ─ Window ─ schedule ─ Step ─ stage ─ Delta
//!         serial         any order                                     lanes side by side
//! ```
//!
//! The [`Reader`] cuts the log into runs of whole transactions, proves that none is missing, and follows DDL.
//! [`decode`] verifies a run's checksums and turns its row images into columns. [`schedule`] parts a window
//! of runs into independent lanes, and [`stage`] reduces a lane to the rows to delete and to append.
//!
//! Whatever cannot be followed exactly is an error that names the transaction at which to stop.

mod cursor;
mod ddl;
mod decode;
mod layout;
mod log;
mod schedule;
mod schema;
mod stage;
mod value;

pub use ddl::{Action, Origin, Script};
pub use decode::{Change, Decoded, Images, Operation, decode};
pub use log::{Clock, Gtid, GtidSet, Position, Purpose, Reader, Run, Transaction, Until, name_from_tail};
pub use schedule::{Mode, Step, schedule};
pub use schema::{Catalog, Column, Filter, Name, Table, convert};
pub use stage::{Delta, Failure, Pending, Share, Stored, Window, stage};
pub use value::json::write_json_string;
