//! Rewriting groups: merging the short ones that writes leave, and dropping deleted rows.
//!
//! Writers merge the active group themselves, as a log-structured merge tree does, so a row is copied a
//! logarithmic number of times on its way into a full group. The rest is left to one background task.
//! Rows keep their ids, so none of this can conflict with a transaction.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use dunlin_vector::Result;
use futures_lite::future::yield_now;

use crate::append::{Appender, Numbering};
use crate::catalog::Path;
use crate::row_ids::RowId;
use crate::store::Capacity;
use crate::table::Shape;
use crate::{Catalog, Group, PackStatistics, Store, Table};

/// A short group is merged with those after it once that makes it this many times larger. More means less
/// copying, and more short groups for scans and lookups to visit.
const GROWTH: usize = 4;
/// A group is compacted when one row in this many is dead: less wastes less memory, and copies more.
const DEAD_FRACTION: usize = 5;
/// Any dead row makes scans copy what they could have sliced, so a group is also compacted once this many
/// scans have met the same marks.
pub const SCANS_BEFORE_COMPACTION: u32 = 4;
/// Statistics are measured again each time another row in this many has died.
const REFRESH_FRACTION: usize = 64;
/// Active groups under this fraction of a full one are left to the writers' merges.
const BACKGROUND_FRACTION: usize = 64;

/// The same live rows in as few groups as possible.
async fn rewrite(store: &Store, shape: &Arc<Shape>, groups: &[Group]) -> Result<Vec<Group>> {
    let mut appender = Appender::new(store, shape, Numbering::Given(VecDeque::new()), 1);
    for group in groups {
        let visible = group.visible();
        if let Numbering::Given(ids) = &mut appender.numbering {
            ids.extend(group.data.ids.read(0..group.rows(), visible.as_deref()));
        }
        appender.push(shape.read(group, visible.as_deref(), store.pool()).await?).await?;
    }
    appender.flush().await
}

fn live_weight(group: &Group, capacity: Capacity) -> usize {
    capacity.weight(group.live_rows(), group.live_bytes())
}

/// Where the active group starts: after the last group that was made full or, during a backlog, half full.
fn first_active(groups: &[Group], capacity: Capacity) -> usize {
    let least = if capacity.has_backlog { capacity.rows.div_ceil(2) } else { capacity.rows };
    let is_full = |group: &Group| capacity.weight(group.rows(), group.data.flat_bytes) >= least;
    groups.iter().rposition(is_full).map_or(0, |last| last + 1)
}

impl Table {
    /// Merges short groups at the end, among those from the row `from` on.
    pub(crate) async fn merge_active(&mut self, from: RowId, store: &Store) -> Result<()> {
        let capacity = store.capacity();
        let first = first_active(&self.groups, capacity).max(self.group_from(from));
        let (mut start, mut later) = (None, 0);
        for (index, group) in self.groups.iter().enumerate().skip(first).rev() {
            let weight = live_weight(group, capacity);
            let fills_group = later > 0 && later + weight >= capacity.rows;
            if fills_group || later >= weight * (GROWTH - 1) {
                start = Some(index);
            }
            later += weight;
            if later >= 2 * capacity.rows {
                break;
            }
        }
        if let Some(start) = start {
            let merged = rewrite(store, &self.shape, &self.groups[start..]).await?;
            self.groups.splice(start.., merged);
        }
        Ok(())
    }

    pub(crate) fn next_chore(&self, capacity: Capacity) -> Option<Chore> {
        let active = first_active(&self.groups, capacity);
        let mut refresh = None;
        for (index, group) in self.groups.iter().enumerate() {
            let (mut end, mut weight) = (index + 1, live_weight(group, capacity));
            while end < active && weight + live_weight(&self.groups[end], capacity) <= capacity.rows {
                weight += live_weight(&self.groups[end], capacity);
                end += 1;
            }
            if end > index + 1 {
                return Some(Chore::Compact(index..end));
            }
            let Some(marks) = &group.marks else { continue };
            let size = capacity.weight(group.rows(), group.data.flat_bytes);
            let is_large = index < active || size * BACKGROUND_FRACTION >= capacity.rows;
            if marks.scans() >= SCANS_BEFORE_COMPACTION
                || is_large && marks.dead() * DEAD_FRACTION >= group.rows()
            {
                return Some(Chore::Compact(index..end));
            }
            let died = group.statistics(0).rows - group.live_rows();
            if is_large && died * REFRESH_FRACTION >= group.rows() {
                refresh = refresh.or(Some(Chore::Refresh(index)));
            }
        }
        refresh
    }
}

pub(crate) enum Chore {
    Compact(Range<usize>),
    Refresh(usize),
}

#[derive(Default)]
pub(crate) struct Maintenance {
    /// Since the task last looked for work. It runs while this is not zero.
    requests: AtomicUsize,
    is_stopped: AtomicBool,
    pub backlogs: AtomicUsize,
}

/// Held by a writer that has more large commits to make at once. Those would kill many of the rows that
/// compaction had just copied, so meanwhile it takes on only tables with more dead rows than live ones, and
/// a group that is half full is not rewritten just to fill it.
pub struct Backlog(Store);

impl Drop for Backlog {
    fn drop(&mut self) {
        if self.0.0.maintenance.backlogs.fetch_sub(1, SeqCst) == 1 {
            self.0.request_maintenance();
        }
    }
}

impl Maintenance {
    pub fn stop(&self) {
        self.is_stopped.store(true, SeqCst);
    }
}

impl Store {
    pub fn backlog(&self) -> Backlog {
        self.0.maintenance.backlogs.fetch_add(1, SeqCst);
        Backlog(self.clone())
    }

    pub(crate) fn request_maintenance(&self) {
        if self.0.maintenance.requests.fetch_add(1, SeqCst) > 0 {
            return;
        }
        let store = self.clone();
        (self.0.spawn)(Box::pin(async move {
            let requests = &store.0.maintenance.requests;
            loop {
                let seen = requests.load(SeqCst);
                // A failure, such as a lack of memory, changes nothing, and the next request tries again.
                let _ = store.maintain().await;
                if requests.fetch_sub(seen, SeqCst) == seen {
                    break;
                }
            }
        }));
    }

    /// Compacts and refreshes until nothing is left to do, as the background task does when it is needed.
    pub async fn maintain(&self) -> Result<()> {
        self.drop_ended_sessions().await;
        while !self.0.maintenance.is_stopped.load(SeqCst) {
            let capacity = self.capacity();
            let is_due = |table: &&Arc<Table>| {
                !capacity.has_backlog
                    || table.groups.iter().map(|it| it.dead_rows() as u64).sum::<u64>() > table.rows()
            };
            let next = self.latest().entries.iter().find_map(|(path, entry)| {
                let table = entry.table().filter(is_due)?;
                table.next_chore(capacity).map(|chore| (path.clone(), table.clone(), chore))
            });
            let Some((path, table, chore)) = next else { break };
            let (shape, groups) = (table.shape.clone(), &table.groups);
            match chore {
                Chore::Refresh(index) => self.refresh(&shape, &groups[index]).await?,
                Chore::Compact(range) => {
                    let old = groups[range].to_vec();
                    drop(table);
                    let new = rewrite(self, &shape, &old).await?;
                    self.replace_groups(&path, &old, new).await?;
                }
            }
            yield_now().await;
        }
        if let Some(file) = self.0.file.get() {
            let _turn = self.0.commits.enter().await;
            file.reclaim(&self.latest()).await?;
        }
        Ok(())
    }

    async fn refresh(&self, shape: &Shape, group: &Group) -> Result<()> {
        let visible = group.visible();
        let mut statistics = Vec::new();
        for column in 0..shape.column_count() {
            let packs = shape.open(group, &[column], self.pool()).await?;
            statistics.push(PackStatistics::of(&packs[0].select(visible.as_deref()).flat()));
            yield_now().await;
        }
        if let Some(marks) = &group.marks {
            marks.exact.get_or_init(|| statistics.into());
        }
        Ok(())
    }

    /// Puts `new` in the place of `old`, if those are still there, with the deletes made meanwhile.
    async fn replace_groups(&self, path: &Path, old: &[Group], new: Vec<Group>) -> Result<()> {
        let _turn = self.0.commits.enter().await;
        let mut catalog = Catalog::clone(&self.latest());
        let Some(table) = catalog.table(path) else { return Ok(()) };
        let start = table.group_from(old[0].data.ids.span.start);
        let Some(current) = table.groups.get(start..start + old.len()) else { return Ok(()) };
        let mut died = Vec::new();
        for (then, now) in old.iter().zip(current) {
            if !Arc::ptr_eq(&then.data, &now.data) {
                return Ok(());
            }
            if now.dead_rows() > then.dead_rows() {
                let rows = (0..then.rows()).filter(|&row| then.is_live(row) && !now.is_live(row));
                died.extend(rows.map(|row| then.data.ids.id_of(row)));
            }
        }
        let mut table = Table::clone(table);
        table.groups.splice(start..start + old.len(), new);
        table.delete(&died, self.pool())?;
        catalog.set_table(path, Arc::new(table));
        self.publish(catalog);
        Ok(())
    }
}
