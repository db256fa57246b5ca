//! What a tree of joins costs, in units of one lookup in a hash table.
//!
//! The executor builds a join's right side first, and filters the scans of its left side by the keys that it
//! found. So a join can cost less than its left side alone would, and it matters which side is built even
//! when the order is settled.

use super::graph::{Attached, Graph, Method, Set};
use crate::optimize::estimate::{BUILD_COST, Estimator, Key, MAX_ROWS};
use crate::plan::JoinKind;

/// How much dearer it is to hash and compare text, or several columns, than one integer.
const GENERAL_KEY_COST: f64 = 2.0;

/// The cost of trying one pair of rows in a join that has no key.
const PAIR_COST: f64 = 0.5;

/// The cost of one step of a binary search, or of a sort.
const SEARCH_STEP_COST: f64 = 0.5;

/// A tree is an index into a list of these. The first ones are the relations.
#[derive(Clone, Copy)]
pub struct Tree {
    pub set: Set,
    pub rows: f64,
    pub cost: f64,
    pub top: Option<Step>,
}

#[derive(Clone, Copy)]
pub struct Step {
    pub probe: usize,
    pub build: usize,
    /// What is left of the probe side's cost once the build side filters it, as a share.
    probe_share: f64,
    build_cost: f64,
    probe_cost: f64,
}

pub struct Costs<'a> {
    graph: &'a Graph,
    estimator: &'a Estimator,
    pub trees: Vec<Tree>,
    /// Scratch space for the join being costed.
    keys: Vec<Key>,
    classes: Vec<usize>,
}

impl<'a> Costs<'a> {
    pub fn new(graph: &'a Graph, estimator: &'a Estimator) -> Self {
        let relations = graph.relations.iter().enumerate();
        let trees =
            relations.map(|(index, it)| Tree { set: 1 << index, rows: it.rows, cost: it.work, top: None });
        Self { graph, estimator, trees: trees.collect(), keys: Vec::new(), classes: Vec::new() }
    }

    /// The cheaper way to join two trees, if they may be joined.
    pub fn join(&mut self, mut left: usize, mut right: usize) -> Option<Tree> {
        if self.attached(left).is_some() {
            (left, right) = (right, left);
        }
        let (left_set, right_set) = (self.trees[left].set, self.trees[right].set);
        let attached = self.attached(right);
        if self.attached(left).is_some()
            || attached.is_some_and(|attached| attached.required & !left_set != 0)
        {
            return None;
        }
        self.classes.clear();
        let classes = self.graph.classes.iter().enumerate();
        self.classes
            .extend(classes.filter(|(_, class)| class.belongs_between(left_set, right_set)).map(|it| it.0));
        let growth = attached.map_or_else(|| self.fanout(left, right), |attached| attached.growth);
        let mut rows = self.trees[left].rows * growth;
        let mut method = match self.classes[..] {
            [] => attached.map_or(Method::NestedLoops, |attached| attached.method),
            [only] if self.graph.classes[only].is_integer => Method::HashOneInteger,
            _ => Method::Hash,
        };
        for predicate in self.graph.predicates.iter().filter(|it| it.belongs_between(left_set, right_set)) {
            rows *= predicate.selectivity;
            if attached.is_none() {
                method = method.max(predicate.method_between(left_set, right_set));
            }
        }
        let rows = rows.clamp(1.0, MAX_ROWS);

        let kind = attached.map_or(&JoinKind::Inner, |attached| &attached.kind);
        let straight = self.step(left, right, matches!(kind, JoinKind::Inner | JoinKind::Semi), method, rows);
        // A flipped semi or anti join visits every match, which only a key keeps few.
        let visits_all = matches!(kind, JoinKind::Semi | JoinKind::Anti) && method == Method::Search;
        let flipped =
            kind.flipped().filter(|_| !visits_all).map(|_| self.step(right, left, true, method, rows));
        Some(flipped.filter(|flipped| flipped.cost < straight.cost).unwrap_or(straight))
    }

    fn attached(&self, tree: usize) -> Option<&'a Attached> {
        self.graph.relations.get(tree)?.attached.as_ref()
    }

    /// How many rows of `right` match each row on the left, by the keys of an inner join.
    fn fanout(&mut self, left: usize, right: usize) -> f64 {
        let (left, right) = (&self.trees[left], &self.trees[right]);
        self.keys.extend(self.classes.iter().map(|&index| {
            let class = &self.graph.classes[index];
            let tables = |set| class.members_in(set).fold(0, |tables, member| tables | member.spread.tables);
            Key { values: class.values(left, right), left: tables(left.set), right: tables(right.set) }
        }));
        right.rows / self.estimator.combinations(&mut self.keys)
    }

    fn step(&self, probe: usize, build: usize, filters_probe: bool, method: Method, rows: f64) -> Tree {
        let (probed, built) = (&self.trees[probe], &self.trees[build]);
        let (mut passing, mut saved) = (1.0_f64, 0.0_f64);
        for class in self.classes.iter().map(|&index| &self.graph.classes[index]) {
            if filters_probe && class.scanned & probed.set != 0 {
                let keys =
                    class.members_in(built.set).fold(built.rows, |keys, it| keys.min(it.spread.distinct));
                let share = (keys / class.values(probed, built)).min(1.0);
                passing = passing.min(share);
                saved = saved.max((1.0 - share) * self.cost_following(probe, class.scanned));
            }
        }
        let (per_build_row, per_probe_row) = match method {
            Method::HashOneInteger => (BUILD_COST, 1.0),
            Method::Hash => (BUILD_COST * GENERAL_KEY_COST, GENERAL_KEY_COST),
            Method::Search => {
                let search = built.rows.max(2.0).log2() * SEARCH_STEP_COST;
                (BUILD_COST + 2.0 * search, search)
            }
            Method::NestedLoops => (BUILD_COST, built.rows * PAIR_COST),
        };
        let (build_cost, probe_cost) = (built.rows * per_build_row, probed.rows * passing * per_probe_row);
        let remaining = (probed.cost - saved).max(0.0);
        let probe_share = if probed.cost > 0.0 { remaining / probed.cost } else { 1.0 };
        Tree {
            set: probed.set | built.set,
            rows,
            cost: remaining + built.cost + build_cost + probe_cost + rows,
            top: Some(Step { probe, build, probe_share, build_cost, probe_cost }),
        }
    }

    /// The part of a tree's cost that is in proportion to the rows of `relations`.
    fn cost_following(&self, tree: usize, relations: Set) -> f64 {
        let Tree { set, rows, cost, top } = &self.trees[tree];
        match top {
            _ if set & relations == 0 => 0.0,
            None => *cost,
            Some(Step { probe, build, probe_share, build_cost, probe_cost }) => {
                let own =
                    |side: usize, cost: f64| if self.trees[side].set & relations == 0 { 0.0 } else { cost };
                let below = self.cost_following(*probe, relations) * probe_share
                    + self.cost_following(*build, relations);
                below + own(*probe, *probe_cost) + own(*build, *build_cost) + rows
            }
        }
    }
}
