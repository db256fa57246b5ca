//! A run of joins as relations and the conditions between them.
//!
//! Inner joins can be done in any order. The right side of a left, semi, anti or mark join is an attachment: it
//! is joined by itself, to any set of relations that has all those that its conditions use. Equalities are kept
//! as classes of equal expressions, so that `a = b AND b = c` also lets `a` be joined to `c`, and counts once.

use dunlin_expr::{ColumnId, Comparison, Expr, Operator};
use dunlin_vector::Physical;
use hashbrown::HashMap;

use super::cost::Tree;
use crate::optimize::estimate::{Estimator, Profile, Spread};
use crate::optimize::predicate::{conjuncts, may_cross_joins};
use crate::plan::{Join, JoinBound, JoinKind, Plan};

/// A set of a region's relations. A run of joins with more is ordered in several parts.
pub type Set = u128;

pub fn members(mut set: Set) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let first = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(first)
    })
}

pub fn can_take_apart(mut node: &Plan) -> bool {
    while let Plan::Filter { input, predicate } = node
        && conjuncts(predicate).iter().all(may_cross_joins)
    {
        node = input;
    }
    // A scalar subquery's join fails on a second match, so it too must not see further rows.
    matches!(node, Plan::Join(join) if !matches!(join.kind, JoinKind::Full | JoinKind::Single))
        && node.expressions().into_iter().flat_map(conjuncts).all(may_cross_joins)
}

#[derive(Default)]
pub struct Region {
    pub relations: Vec<Plan>,
    /// By relation.
    pub attachments: Vec<Option<Attachment>>,
    conditions: Vec<Expr>,
    joins: u32,
}

pub struct Attachment {
    pub kind: JoinKind,
    pub conditions: Vec<Expr>,
    /// The left side that the query gave it.
    original_left: Set,
}

impl Region {
    pub fn take_apart(plan: Plan) -> Self {
        let mut region = Self::default();
        region.add(plan);
        region
    }

    fn add(&mut self, mut plan: Plan) -> Set {
        if self.joins + 1 == Set::BITS || !can_take_apart(&plan) {
            return self.add_relation(plan, None);
        }
        while let Plan::Filter { input, predicate } = plan {
            self.conditions.extend(predicate.into_conjuncts());
            plan = *input;
        }
        let Plan::Join(mut join) = plan else { unreachable!("only joins and filters are taken apart") };
        if join.kind.is_mirrored() {
            join.flip();
        }
        self.joins += 1;
        let Join { kind, left, right, conditions } = join;
        let conditions = conditions.into_iter().flat_map(Expr::into_conjuncts).collect();
        let original_left = self.add(*left);
        if kind != JoinKind::Inner {
            return original_left
                | self.add_relation(*right, Some(Attachment { kind, conditions, original_left }));
        }
        self.conditions.extend(conditions);
        original_left | self.add(*right)
    }

    fn add_relation(&mut self, plan: Plan, attachment: Option<Attachment>) -> Set {
        self.relations.push(plan);
        self.attachments.push(attachment);
        1 << (self.relations.len() - 1)
    }
}

#[derive(Default)]
pub struct Graph {
    pub relations: Vec<Relation>,
    pub classes: Vec<Class>,
    pub predicates: Vec<Predicate>,
}

pub struct Relation {
    pub rows: f64,
    pub work: f64,
    /// Those that it is worth joining to. Through these, every relation can be reached.
    pub neighbours: Set,
    pub attached: Option<Attached>,
}

pub struct Attached {
    pub kind: JoinKind,
    pub required: Set,
    /// Rows out per left row.
    pub growth: f64,
    /// The best that its conditions allow, apart from its classes.
    pub method: Method,
}

/// Expressions, each over one relation, that are all equal in the rows that match.
pub struct Class {
    pub comparison: Comparison,
    pub members: Vec<Member>,
    pub relations: Set,
    /// Those whose scans a filter on the class can reach.
    pub scanned: Set,
    pub is_integer: bool,
    /// The range that all members have.
    overlap: Option<(f64, f64)>,
    /// The attachment whose key this is. Such a class holds only in that join, which tests it itself.
    pub owner: Set,
}

pub struct Member {
    pub relation: usize,
    pub expr: Expr,
    pub spread: Spread,
}

/// Any other condition, to be tested once all its relations are joined.
pub struct Predicate {
    pub expr: Expr,
    pub relations: Set,
    pub selectivity: f64,
    /// How it lets a join find matches, if the relations of its operands are on opposite sides.
    pub method: Method,
    pub operands: (Set, Set),
}

/// How a join finds its matches, from the worst way to the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Method {
    NestedLoops,
    Search,
    Hash,
    HashOneInteger,
}

impl Graph {
    pub fn new(region: &mut Region, profiles: &[Profile], estimator: &Estimator) -> Self {
        let mut builder =
            Builder { graph: Self::default(), profiles, all: Profile::default(), owners: HashMap::new() };
        for (index, (plan, profile)) in region.relations.iter().zip(profiles).enumerate() {
            let Profile { rows, work, .. } = *profile;
            builder.graph.relations.push(Relation { rows, work, neighbours: 0, attached: None });
            builder.owners.extend(plan.columns().iter().map(|column| (column.id, index)));
            builder.all.columns.extend(&profile.columns);
            builder.all.rows = builder.all.rows.max(rows);
        }
        let mut inner: Set = 0;
        for (index, attachment) in region.attachments.iter().enumerate() {
            match attachment {
                Some(attachment) => builder.attach(index, attachment, estimator),
                None => inner |= 1 << index,
            }
        }
        region.conditions.drain(..).for_each(|condition| builder.add_condition(condition, inner));
        builder.graph.finish(inner);
        builder.graph
    }

    fn finish(&mut self, inner: Set) {
        for index in 0..self.classes.len() {
            let class = &mut self.classes[index];
            let values = Spread::shared_values(class.members.iter().map(|member| &member.spread));
            class.overlap = Spread::overlap(class.members.iter().map(|member| &member.spread));
            for Member { relation, spread, .. } in &mut class.members {
                class.relations |= 1 << *relation;
                class.scanned |= Set::from(spread.is_scanned) << *relation;
                self.relations[*relation].rows *= spread.correction(values);
                spread.distinct *= spread.correction(values);
                spread.most = spread.most.min(values);
            }
            if class.owner == 0 {
                let relations = class.relations;
                self.connect(relations);
            }
        }
        // Cross products join what no condition does.
        let mut reached: Set = 0;
        while let Some(start) = members(inner & !reached).next() {
            self.connect(1 << start | 1 << inner.trailing_zeros());
            let mut frontier: Set = 1 << start;
            while frontier != 0 {
                reached |= frontier;
                frontier = self.neighbours(frontier) & inner & !reached;
            }
        }
    }

    pub fn neighbours(&self, set: Set) -> Set {
        members(set).fold(0, |found, index| found | self.relations[index].neighbours)
    }

    fn connect(&mut self, set: Set) {
        members(set).for_each(|index| self.relations[index].neighbours |= set);
    }
}

struct Builder<'a> {
    graph: Graph,
    profiles: &'a [Profile],
    /// The columns of every relation.
    all: Profile,
    owners: HashMap<ColumnId, usize>,
}

impl Builder<'_> {
    fn attach(&mut self, index: usize, attachment: &Attachment, estimator: &Estimator) {
        let Attachment { kind, conditions, original_left } = attachment;
        let own: Set = 1 << index;
        let mut tests: Vec<&Expr> = conditions.iter().collect();
        if let JoinKind::Mark { column, test } = kind {
            self.owners.insert(*column, index);
            tests.extend(test);
        }
        let (mut required, mut method) = (0, Method::NestedLoops);
        for test in tests {
            let relations = self.relations_of(test);
            required |= relations & !own;
            method = method.max(self.predicate(test.clone(), relations).method_between(!own, own));
            if let Some(class) = self.class_of(test, Set::MAX).filter(|_| relations & own != 0) {
                self.graph.classes.push(Class { owner: own, ..class });
            }
        }
        let required = if required == 0 { *original_left } else { required };
        members(required).for_each(|other| self.graph.connect(own | 1 << other));
        let growth = estimator.matching(conditions, &self.all, &self.profiles[index]).growth(kind);
        self.graph.relations[index].attached =
            Some(Attached { kind: kind.clone(), required, growth, method });
    }

    fn add_condition(&mut self, condition: Expr, inner: Set) {
        if let Some(class) = self.class_of(&condition, inner) {
            return self.merge(class);
        }
        let relations = self.relations_of(&condition);
        self.graph.connect(relations);
        let predicate = self.predicate(condition, if relations == 0 { inner } else { relations });
        self.graph.predicates.push(predicate);
    }

    fn predicate(&self, expr: Expr, relations: Set) -> Predicate {
        let method = match expr.operator {
            Operator::Compare(Comparison::Equal | Comparison::NotDistinct) => Method::Hash,
            _ if JoinBound::is_inequality(&expr) => Method::Search,
            _ => Method::NestedLoops,
        };
        let operands = if method == Method::NestedLoops { (0, 0) } else { self.operands(&expr) };
        Predicate { selectivity: self.all.selectivity(&expr), expr, relations, method, operands }
    }

    /// Adds a class, as one with all those that it shares an expression with.
    fn merge(&mut self, mut class: Class) {
        let has = |class: &Class, member: &Member| class.members.iter().any(|own| own.expr == member.expr);
        let overlaps = |class: &Class, other: &Class| {
            other.owner == 0
                && other.comparison == class.comparison
                && class.members.iter().any(|member| has(other, member))
        };
        while let Some(index) = self.graph.classes.iter().position(|other| overlaps(&class, other)) {
            let mut merged = self.graph.classes.remove(index);
            class.members.retain(|member| !has(&merged, member));
            merged.members.append(&mut class.members);
            class = merged;
        }
        self.graph.classes.push(class);
    }

    /// Recognises an equality between two relations of `allowed`.
    fn class_of(&self, condition: &Expr, allowed: Set) -> Option<Class> {
        let Operator::Compare(comparison @ (Comparison::Equal | Comparison::NotDistinct)) =
            condition.operator
        else {
            return None;
        };
        let (left, right) = self.operands(condition);
        if left == right
            || !left.is_power_of_two()
            || !right.is_power_of_two()
            || (left | right) & !allowed != 0
        {
            return None;
        }
        let member = |(expr, set): (&Expr, Set)| {
            let relation = set.trailing_zeros() as usize;
            Member { relation, expr: expr.clone(), spread: self.profiles[relation].spread(expr) }
        };
        Some(Class {
            comparison,
            members: condition.arguments.iter().zip([left, right]).map(member).collect(),
            relations: 0,
            scanned: 0,
            overlap: None,
            is_integer: condition.arguments[0].data_type.physical() == Physical::Integer,
            owner: 0,
        })
    }

    fn operands(&self, comparison: &Expr) -> (Set, Set) {
        (self.relations_of(&comparison.arguments[0]), self.relations_of(&comparison.arguments[1]))
    }

    fn relations_of(&self, expr: &Expr) -> Set {
        expr.columns().fold(0, |set, id| set | 1 << self.owners[&id])
    }
}

impl Predicate {
    pub fn method_between(&self, left: Set, right: Set) -> Method {
        let (first, second) = self.operands;
        let divides = |one: Set, other: Set| first & !one == 0 && second & !other == 0;
        let is_usable = first != 0 && second != 0 && (divides(left, right) || divides(right, left));
        if is_usable { self.method } else { Method::NestedLoops }
    }

    /// Whether the join of two sets is the first place where this can be tested.
    pub fn belongs_between(&self, left: Set, right: Set) -> bool {
        let was_tested = |side: Set| self.relations & !side == 0 && !side.is_power_of_two();
        self.relations & !(left | right) == 0 && !was_tested(left) && !was_tested(right)
    }
}

impl Class {
    pub fn belongs_between(&self, left: Set, right: Set) -> bool {
        self.relations & left != 0 && self.relations & right != 0 && [0, left, right].contains(&self.owner)
    }

    /// How many values the members in two trees draw on. Within a tree, joins have left only those of the member
    /// that has fewest.
    pub fn values(&self, left: &Tree, right: &Tree) -> f64 {
        let within = |tree: &Tree| {
            let in_play = |spread: &Spread| spread.most * spread.share_in_play(self.overlap, tree.rows);
            self.members_in(tree.set).fold(f64::INFINITY, |values, it| values.min(in_play(&it.spread)))
        };
        within(left).max(within(right))
    }

    pub fn members_in(&self, set: Set) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(move |member| set >> member.relation & 1 == 1)
    }
}
