//! The only Rust that knows JavaScript. js/worker/engine.d.ts describes it from the other side.
//!
//! An [`Engine`] lives on the coordinator, and JavaScript drives it: it never calls back. Connections and
//! statements go by the numbers that the caller's thread gave them; connection 0 is `db` itself.

mod clock;
mod input;
mod local_file;
mod output;
mod replica;
mod requests;
mod running;
mod signal;
mod table;
mod work;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use dunlin_vector::{Result, error};
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;

use self::output::{error_to_js, to_js};
use self::requests::Requests;
use self::running::Running;
use self::work::Work;
use crate::{Config, Connection, Database};

#[global_allocator]
static ALLOCATOR: dunlin_allocator::WasmAllocator = dunlin_allocator::WasmAllocator;

#[wasm_bindgen]
pub struct Engine {
    database: Database,
    connections: BTreeMap<u32, Connection>,
    running: BTreeMap<u32, Running>,
    requests: Requests,
}

// wasm-bindgen asks for these where panics unwind. One that gets as far as JavaScript ends the workers, so
// no broken state is ever seen.
impl std::panic::UnwindSafe for Engine {}
impl std::panic::RefUnwindSafe for Engine {}

/// Runs a statement's own share of the coordinator's work, so that a panic there fails only the statement.
fn guarded<T>(action: impl FnOnce() -> Result<T>) -> Result<T, JsValue> {
    catch_unwind(AssertUnwindSafe(action))
        .unwrap_or_else(|panic| Err(dunlin_exec::panic_error(panic)))
        .map_err(error_to_js)
}

/// Unwinds as a panic does, where the default would end the instance.
#[cfg(panic = "unwind")]
fn fail_allocation(layout: std::alloc::Layout) {
    std::panic::resume_unwind(Box::new(layout))
}

fn from_js<T: DeserializeOwned>(value: JsValue) -> Result<T> {
    serde_wasm_bindgen::from_value(value).map_err(|cause| error!(Internal, "a malformed message: {cause}"))
}

#[wasm_bindgen]
impl Engine {
    #[wasm_bindgen(constructor)]
    pub fn new(threads: usize, cores: usize, memory_limit: f64, random_seed: u64) -> Self {
        dunlin_expr::function::seed_random(random_seed);
        dunlin_allocator::WasmAllocator::set_budget(memory_limit as u64);
        #[cfg(panic = "unwind")]
        std::alloc::set_alloc_error_hook(fail_allocation);
        let config = Config {
            threads,
            cores,
            memory_limit: memory_limit as u64,
            clock: clock::wall,
            wake: Arc::new(signal::raise),
        };
        let database = Database::new(config);
        let connections = BTreeMap::from([(0, database.connect_shared())]);
        Self { database, connections, running: BTreeMap::new(), requests: Requests::default() }
    }

    pub fn connect(&mut self, id: u32, parent: Option<u32>) {
        let child = parent.and_then(|parent| self.connections.get(&parent)).map(Connection::child);
        self.connections.insert(id, child.unwrap_or_else(|| self.database.connect()));
    }

    pub fn disconnect(&mut self, id: u32) {
        self.connections.remove(&id);
    }

    pub fn start(&mut self, id: u32, connection: u32, work: JsValue, is_stream: bool) -> Result<(), JsValue> {
        guarded(|| {
            let connection = self
                .connections
                .get(&connection)
                .ok_or_else(|| error!(Access, "the connection is closed"))?;
            self.running.insert(id, from_js::<Work>(work)?.start(&self.database, connection, is_stream)?);
            Ok(())
        })
    }

    pub fn poll(&mut self, id: u32) -> Result<JsValue, JsValue> {
        guarded(|| {
            let chunk = self.running.get_mut(&id).map(Running::poll).transpose()?.flatten();
            Ok(chunk.map_or(JsValue::UNDEFINED, |chunk| to_js(&chunk)))
        })
    }

    pub fn progress(&self, id: u32) -> f64 {
        self.running.get(&id).map_or(0.0, Running::progress)
    }

    pub fn cancel(&self, id: u32) -> bool {
        self.running.get(&id).is_none_or(Running::cancel)
    }

    pub fn finish(&mut self, id: u32) {
        self.running.remove(&id);
    }

    pub fn run(&self, milliseconds: f64) {
        signal::clear();
        let deadline = clock::steady() + milliseconds;
        if self.database.run(|| clock::steady() < deadline) {
            signal::raise();
        }
    }

    /// Watches for a moment while workers are busy: gaps in a query are often shorter than a sleep.
    #[wasm_bindgen(js_name = isSignalled)]
    pub fn is_signalled(&self) -> bool {
        let is_expected = || !self.running.is_empty() && self.database.is_worth_watching();
        signal::is_raised() || (is_expected() && dunlin_exec::watch(signal::is_raised))
    }

    #[wasm_bindgen(js_name = takeRequests)]
    pub fn take_requests(&mut self) -> js_sys::Array {
        self.requests.take(self.database.host()).into_iter().collect()
    }

    #[wasm_bindgen(js_name = completeRequest)]
    pub fn complete_request(
        &mut self,
        ticket: u32,
        size: Option<f64>,
        version: Option<String>,
        local: Option<String>,
    ) {
        self.requests.complete(ticket, size.unwrap_or_default() as u64, version.unwrap_or_default(), local);
    }

    #[wasm_bindgen(js_name = failRequest)]
    pub fn fail_request(&mut self, ticket: u32, code: &str, message: &str) {
        self.requests.fail(ticket, code, message);
    }

    #[wasm_bindgen(js_name = wantsPool)]
    pub fn wants_pool(&self) -> bool {
        self.database.wants_workers()
    }
}

#[cfg(target_feature = "atomics")]
pub use wasm_bindgen_rayon::init_thread_pool;

#[cfg(target_feature = "atomics")]
#[wasm_bindgen]
impl Engine {
    /// Gives each of rayon's threads our scheduler's loop.
    #[wasm_bindgen(js_name = employPool)]
    pub fn employ_pool(&self) {
        let database = self.database.clone();
        rayon::spawn_broadcast(move |_| database.work());
    }
}
