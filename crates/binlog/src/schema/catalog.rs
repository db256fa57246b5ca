//! Every table that is known, as of one place in the log, and its stored form.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use dunlin_vector::{Result, error};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Filter, ForeignKey, Name, Table};
use crate::value::Collation;

/// The names of the stored parts. Each table has its own, so that DDL rewrites only what it changes.
const REST: &str = "catalog";
const TABLE: &str = "table ";

#[derive(Default, Serialize, Deserialize)]
pub struct Catalog {
    pub filter: Filter,
    /// The default collation of each schema, by its name in lower case.
    pub(crate) schemas: BTreeMap<String, Collation>,
    /// The tables that a script has ever defined. The log may since have dropped or renamed them.
    pub(crate) scripted: Arc<BTreeSet<Name>>,
    /// Whether the server is known to tell names apart by their case. Its log does not say.
    #[serde(default)]
    pub(crate) keeps_case: bool,
    #[serde(skip)]
    tables: BTreeMap<Name, Arc<Table>>,
    #[serde(skip)]
    links: OnceLock<BTreeMap<Name, Vec<Link>>>,
}

/// A foreign key by which a change to its parent may reach a replicated table.
#[derive(Clone)]
pub struct Link {
    pub child: Arc<Table>,
    pub key: ForeignKey,
}

impl Clone for Catalog {
    fn clone(&self) -> Self {
        let Self { filter, schemas, scripted, keeps_case, tables, links: _ } = self;
        Self {
            schemas: schemas.clone(),
            scripted: scripted.clone(),
            keeps_case: *keeps_case,
            tables: tables.clone(),
            ..Self::new(filter.clone())
        }
    }
}

fn to_bytes(value: &impl Serialize) -> Option<Vec<u8>> {
    Some(serde_json::to_vec(value).expect("its keys are texts"))
}

fn from_bytes<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|cause| error!(Format, "the replica's catalog is damaged: {cause}"))
}

impl Catalog {
    pub fn new(filter: Filter) -> Self {
        Self { filter, ..Self::default() }
    }

    pub fn get(&self, name: &Name) -> Option<&Arc<Table>> {
        self.tables.get(name)
    }

    /// Whether the server may write `known` as `logged` in an event of its own making. One that folds names
    /// writes them in lower case.
    pub(crate) fn may_log_as(&self, known: &Name, logged: &Name) -> bool {
        let is_spelt = |known: &String, logged: &String| {
            known == logged || !self.keeps_case && known.to_lowercase() == *logged
        };
        is_spelt(&known.schema, &logged.schema) && is_spelt(&known.table, &logged.table)
    }

    pub fn tables(&self) -> impl Iterator<Item = &Arc<Table>> {
        self.tables.values()
    }

    pub(crate) fn insert(&mut self, table: Arc<Table>) {
        self.remove(&table.name);
        self.tables.insert(table.name.clone(), table);
    }

    pub(crate) fn remove(&mut self, name: &Name) -> Option<Arc<Table>> {
        self.links.take();
        self.tables.remove(name)
    }

    pub(crate) fn links(&self, parent: &Name) -> &[Link] {
        self.links.get_or_init(|| self.find_links()).get(parent).map_or(&[], Vec::as_slice)
    }

    fn find_links(&self) -> BTreeMap<Name, Vec<Link>> {
        let mut links = BTreeMap::<Name, Vec<Link>>::new();
        let mut children: Vec<_> = self.tables().filter(|table| table.is_replicated).collect();
        while let Some(child) = children.pop() {
            for key in child.foreign_keys.iter().filter(|key| key.reacts()) {
                let is_new = !links.contains_key(&key.parent);
                children.extend(self.get(&key.parent).filter(|parent| is_new && !parent.is_replicated));
                links
                    .entry(key.parent.clone())
                    .or_default()
                    .push(Link { child: child.clone(), key: key.clone() });
            }
        }
        links
    }

    /// The named parts to store, or with no value to remove, where `old` is what is stored.
    pub fn changes_since(&self, old: &Self) -> Vec<(String, Option<Vec<u8>>)> {
        let part = |name: &Name| format!("{TABLE}{}\0{}", name.schema, name.table).to_ascii_lowercase();
        let is_same = |table: &Arc<Table>| old.get(&table.name).is_some_and(|old| Arc::ptr_eq(old, table));
        let removed =
            old.tables.keys().filter(|name| self.get(name).is_none()).map(|name| (part(name), None));
        let changed =
            self.tables().filter(|table| !is_same(table)).map(|table| (part(&table.name), to_bytes(table)));
        removed.chain(changed).chain([(REST.to_owned(), to_bytes(self))]).collect()
    }

    /// `None` if none was stored. Parts that are not its own are passed over.
    pub fn restore(parts: &[(&str, &[u8])]) -> Result<Option<Self>> {
        let Some((_, rest)) = parts.iter().find(|(name, _)| *name == REST) else { return Ok(None) };
        let mut catalog: Self = from_bytes(rest)?;
        for (_, table) in parts.iter().filter(|(name, _)| name.starts_with(TABLE)) {
            catalog.insert(from_bytes(table)?);
        }
        Ok(Some(catalog))
    }
}
