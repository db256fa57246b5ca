//! The global allocator of the wasm builds.
//!
//! The standard one is dlmalloc behind a spin lock, which threads fight over: every kernel call allocates.
//! This keeps dlmalloc as the central heap, behind a lock that sleeps, and puts a cache of freed blocks in
//! front of it on each thread, after TCMalloc (Ghemawat and Menage).
//!
//! Every block is a dlmalloc block and belongs to no thread, so any thread may free it into its own cache.
//! Caches are bounded, and hand their coldest blocks back to the heap, where they merge again.

mod cache;
mod heap;
#[cfg(target_arch = "wasm32")]
mod linear_memory;
#[cfg(target_arch = "wasm32")]
mod memcmp;
mod size_class;

pub use cache::ThreadCache;
pub use heap::Heap;
#[cfg(target_arch = "wasm32")]
pub use linear_memory::WasmAllocator;
