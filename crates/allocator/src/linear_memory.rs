//! The allocator over wasm's linear memory, which grows and never shrinks.

use std::alloc::{GlobalAlloc, Layout};
use std::arch::wasm32::{memory_grow, memory_size};
use std::cell::UnsafeCell;
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::size_class::SizeClass;
use crate::{Heap, ThreadCache};

const PAGE_BYTES: usize = 64 << 10;

/// Growing interrupts every thread and may start a JavaScript garbage collection, so memory grows by half
/// its size, within these bounds, and by the least past the budget. Pages cost nothing until they are touched.
const SMALLEST_STEP_PAGES: usize = (16 << 20) / PAGE_BYTES;
const LARGEST_STEP_PAGES: usize = (256 << 20) / PAGE_BYTES;

/// All but the last page of the address space, so that no block ends at address zero.
const MOST_PAGES: usize = (1 << 16) - 1;

/// Past twice the budget and this much, memory grows only for small blocks. A statement that allocates much outside
/// the pool then fails at a large block, and the small ones that everything else needs are still to be had.
const SLACK_PAGES: usize = (256 << 20) / PAGE_BYTES;
const SMALL_BLOCK_PAGES: usize = 2;
/// Kept for small blocks whatever the budget.
const LAST_PAGES: usize = (64 << 20) / PAGE_BYTES;

static BUDGET_PAGES: AtomicUsize = AtomicUsize::new(MOST_PAGES);

struct LinearMemory;

// SAFETY: `alloc` returns pages that it has just added to the memory, which nothing else uses.
unsafe impl dlmalloc::Allocator for LinearMemory {
    fn alloc(&self, size: usize) -> (*mut u8, usize, u32) {
        let needed = size.div_ceil(PAGE_BYTES);
        let current = memory_size::<0>();
        let budget = BUDGET_PAGES.load(Relaxed);
        let step =
            (current / 2).min(budget.saturating_sub(current)).clamp(SMALLEST_STEP_PAGES, LARGEST_STEP_PAGES);
        let most = match needed <= SMALL_BLOCK_PAGES {
            true => MOST_PAGES,
            false => (2 * budget + SLACK_PAGES).min(MOST_PAGES - LAST_PAGES),
        };
        // Near the limit, the large step may be refused where the request alone still fits.
        for pages in [needed.max(step), needed] {
            if current + pages <= most {
                let start = memory_grow::<0>(pages);
                if start != usize::MAX {
                    return (ptr::with_exposed_provenance_mut(start * PAGE_BYTES), pages * PAGE_BYTES, 0);
                }
            }
        }
        (ptr::null_mut(), 0, 0)
    }

    fn remap(&self, _: *mut u8, _: usize, _: usize, _: bool) -> *mut u8 {
        ptr::null_mut()
    }

    fn free_part(&self, _: *mut u8, _: usize, _: usize) -> bool {
        false
    }

    fn free(&self, _: *mut u8, _: usize) -> bool {
        false
    }

    fn can_release_part(&self, _: u32) -> bool {
        false
    }

    fn allocates_zeros(&self) -> bool {
        true
    }

    fn page_size(&self) -> usize {
        PAGE_BYTES
    }
}

static HEAP: Heap<LinearMemory> = Heap::new(LinearMemory);

thread_local! {
    // Threads last as long as the memory does, so a cache needs no destructor.
    static CACHE: UnsafeCell<ThreadCache> = const { UnsafeCell::new(ThreadCache::EMPTY) };
}

/// The type to name as `#[global_allocator]`. Zeroed blocks are cleared by `memory.fill`, outside the lock.
pub struct WasmAllocator;

impl WasmAllocator {
    /// Tells how much memory is meant to be used, so that it does not grow far past that.
    pub fn set_budget(bytes: u64) {
        BUDGET_PAGES.store((bytes / PAGE_BYTES as u64).min(MOST_PAGES as u64) as usize, Relaxed);
    }
}

// SAFETY: `ThreadCache` keeps the contract. A cache is reached only by its own thread, and none of its
// methods allocates, so the `&mut` is unique.
unsafe impl GlobalAlloc for WasmAllocator {
    // A copy at each of some 25,000 calls would take more room than it saves time.
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see above. The first branch keeps a thread that has no storage yet away from `CACHE`.
        unsafe {
            if SizeClass::of(layout).is_none() {
                return HEAP.lock().malloc(layout.size(), layout.align());
            }
            CACHE.with(|cache| (*cache.get()).allocate(&HEAP, layout))
        }
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: see above.
        CACHE.with(|cache| unsafe { (*cache.get()).free(&HEAP, block, layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: see above.
        CACHE.with(|cache| unsafe { (*cache.get()).resize(&HEAP, block, layout, size) })
    }
}
