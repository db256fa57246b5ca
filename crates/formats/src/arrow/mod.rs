//! Arrow, which stays at the engine's edges: arrays are copied in, and batches leave as IPC messages.

mod body;
mod file;
mod import;
pub mod ipc;
mod layout;
mod messages;
mod types;

pub use file::{decode, open};
