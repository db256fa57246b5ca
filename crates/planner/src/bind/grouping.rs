//! GROUP BY. Several grouping sets become a union of aggregates over one shared input, unless `rollup` can do
//! better.

use dunlin_expr::aggregate::AggregateCall;
use dunlin_expr::{ColumnId, Expr, Operator};
use dunlin_vector::{DataType, Error, Result, bail, error};
use hashbrown::{HashMap, HashSet};
use sqlparser::ast::{self, GroupByExpr};
use sqlparser::tokenizer::Span;

use super::expression::is_constant;
use super::frame::{Clause, Frame};
use super::order::ordinal;
use super::rollup::finest_first;
use super::select_list::Item;
use super::walk::each_expression;
use super::{Binder, literal, refuse_any};
use crate::parse::node::{Call, place_of};
use crate::parse::place::At;
use crate::plan::{Column, Plan};

/// Each set may be one more pass over the input. A CUBE of 10 keys reaches this.
const MAX_GROUPING_SETS: usize = 1024;

/// Indexes into the keys.
pub type Set = Vec<usize>;

pub struct Groups {
    pub keys: Vec<Expr>,
    by_key: HashMap<Expr, usize>,
    sets: Vec<Set>,
}

impl Default for Groups {
    /// One group of all rows.
    fn default() -> Self {
        Self { keys: Vec::new(), by_key: HashMap::new(), sets: vec![Set::new()] }
    }
}

impl Groups {
    fn add_key(&mut self, key: Expr) -> usize {
        *self.by_key.entry(key).or_insert_with_key(|key| {
            self.keys.push(key.clone());
            self.keys.len() - 1
        })
    }

    /// Replaces the sets with their unions with each of `choices`.
    fn combine(&mut self, choices: &[Set]) -> Result<()> {
        check_set_count(self.sets.len().saturating_mul(choices.len()))?;
        if let [only] = choices {
            self.sets.iter_mut().for_each(|set| set.extend(only));
        } else {
            self.sets = self
                .sets
                .iter()
                .flat_map(|set| choices.iter().map(|choice| [&set[..], choice].concat()))
                .collect();
        }
        Ok(())
    }

    /// Rewrites `expr` over the group columns, largest matches first.
    fn replace_keys(&self, expr: &mut Expr, columns: &[Column]) {
        match self.by_key.get(expr) {
            Some(&index) if !is_constant(expr) => *expr = columns[index].to_expr(),
            _ => expr.arguments.iter_mut().for_each(|argument| self.replace_keys(argument, columns)),
        }
    }
}

fn check_set_count(count: usize) -> Result<()> {
    if count > MAX_GROUPING_SETS {
        bail!(Limit, "GROUP BY makes more than the limit of {MAX_GROUPING_SETS} grouping sets");
    }
    Ok(())
}

impl<'a> Binder<'a> {
    pub(super) fn group_by(&mut self, syntax: &'a GroupByExpr, items: &[Item]) -> Result<Option<Groups>> {
        let (GroupByExpr::All(modifiers) | GroupByExpr::Expressions(_, modifiers)) = syntax;
        refuse_any(&[(!modifiers.is_empty(), "a modifier after GROUP BY")])?;
        let mut groups = Groups::default();
        let GroupByExpr::Expressions(terms, _) = syntax else {
            for item in items.iter().filter(|item| !is_constant(&item.value)) {
                if !self.frame().has_aggregate(&item.value) && !self.frame().has_window(&item.value) {
                    let key = groups.add_key(item.value.clone());
                    groups.sets[0].push(key);
                }
            }
            return Ok((!groups.keys.is_empty()).then_some(groups));
        };
        for term in terms {
            let choices = self.grouping_choices(term, items, &mut groups)?;
            groups.combine(&choices)?;
        }
        Ok((!terms.is_empty()).then_some(groups))
    }

    /// The grouping sets that one term of GROUP BY stands for.
    fn grouping_choices(
        &mut self,
        term: &'a ast::Expr,
        items: &[Item],
        groups: &mut Groups,
    ) -> Result<Vec<Set>> {
        let (is_cube, lists): (bool, Vec<Vec<&ast::Expr>>) = match (term, Call::of(term)) {
            (ast::Expr::GroupingSets(lists), _) => {
                let mut sets = Vec::new();
                for terms in lists {
                    match &terms[..] {
                        [only] => sets.extend(self.grouping_choices(only, items, groups)?),
                        _ => sets.push(self.grouping_set(&Vec::from_iter(terms), items, groups)?),
                    }
                    check_set_count(sets.len())?;
                }
                return Ok(sets);
            }
            (ast::Expr::Rollup(lists) | ast::Expr::Cube(lists), _) => {
                (matches!(term, ast::Expr::Cube(_)), lists.iter().map(Vec::from_iter).collect())
            }
            // Within GROUPING SETS, the parser takes these for calls.
            (_, Some(call)) if matches!(call.name, "rollup" | "cube") => {
                super::call::refuse_modifiers(&call)?;
                (call.name == "cube", call.operands().into_iter().map(|term| vec![term]).collect())
            }
            (ast::Expr::Tuple(terms), _) => {
                return Ok(vec![self.grouping_set(&Vec::from_iter(terms), items, groups)?]);
            }
            _ => return Ok(vec![self.grouping_set(&[term], items, groups)?]),
        };
        let parts =
            lists.iter().map(|terms| self.grouping_set(terms, items, groups)).collect::<Result<Vec<_>>>()?;
        check_set_count(parts.len())?;
        if !is_cube {
            return Ok((0..=parts.len()).rev().map(|count| parts[..count].concat()).collect());
        }
        let mut subsets = Groups::default();
        parts.into_iter().try_for_each(|part| subsets.combine(&[part, Set::new()]))?;
        Ok(subsets.sets)
    }

    fn grouping_set(&mut self, terms: &[&'a ast::Expr], items: &[Item], groups: &mut Groups) -> Result<Set> {
        let mut set = Set::new();
        for &term in terms {
            let row = Call::of(term).filter(|call| call.name == "row");
            for term in row.map_or_else(|| vec![term], |row| row.operands()) {
                let key = match ordinal(term, items.len(), Clause::GroupBy)? {
                    Some(index) => items[index].value.clone(),
                    None => self.expr(term)?,
                };
                if self.frame().has_aggregate(&key) {
                    return Err(
                        error!(Binding, "GROUP BY cannot contain an aggregate").at_token(place_of(term))
                    );
                }
                set.push(groups.add_key(key));
            }
        }
        Ok(set)
    }

    /// Aggregates `input`, and rewrites `consumers` and the waiting subqueries over the result.
    pub(super) fn group(&mut self, input: Plan, groups: Groups, consumers: &mut [&mut Expr]) -> Result<Plan> {
        let mut aggregates: Vec<_> = self.frame().aggregates.drain().map(|(call, id)| (id, call)).collect();
        aggregates.sort_unstable_by_key(|(id, _)| *id);
        let arguments = aggregates.iter().flat_map(|(_, call)| call.arguments.iter().chain(&call.filter));
        let input =
            self.attach_subqueries(input, &groups.keys.iter().chain(arguments).collect::<Vec<_>>())?;

        let columns: Vec<_> = groups.keys.iter().map(|key| self.new_column(key.data_type.clone())).collect();
        let row_columns = input.column_ids();
        let mut ungrouped = None;
        let mut rewrite = |expr: &mut Expr| {
            groups.replace_keys(expr, &columns);
            ungrouped = ungrouped.or_else(|| expr.columns().find(|column| row_columns.contains(column)));
        };
        for consumer in consumers {
            // A constant key is left alone within expressions, but as a whole item it is NULL where rolled up.
            match groups.by_key.get(&**consumer).filter(|_| groups.sets.len() > 1) {
                Some(&index) => **consumer = columns[index].to_expr(),
                None => rewrite(consumer),
            }
        }
        let frame = self.frame();
        for subquery in &mut frame.subqueries {
            each_expression(&mut subquery.node, &mut rewrite)?;
        }
        if let Some(column) = ungrouped {
            return Err(ungrouped_error(frame, column));
        }

        let mut groupings = Vec::new();
        for (id, arguments, span) in std::mem::take(&mut frame.groupings) {
            let keys: Option<Set> =
                arguments.iter().map(|argument| groups.by_key.get(argument).copied()).collect();
            groupings.push((
                id,
                keys.ok_or_else(|| error!(Binding, "GROUPING takes only keys of GROUP BY").at_token(span))?,
            ));
        }
        let keys: Vec<_> = columns.iter().map(|column| column.id).zip(groups.keys).collect();
        if groups.sets.len() == 1 && groupings.is_empty() {
            return Ok(Plan::Aggregate { input: Box::new(input), groups: keys, aggregates });
        }
        let grouping = GroupingSets { keys, aggregates, groupings };
        match finest_first(&grouping, &groups.sets) {
            Some(sets) => self.roll_up(input, &grouping, &sets),
            None => self.union_of_sets(input, &grouping, &groups.sets),
        }
    }

    fn union_of_sets(&mut self, input: Plan, grouping: &GroupingSets, sets: &[Set]) -> Result<Plan> {
        let GroupingSets { keys, aggregates, .. } = grouping;
        let arguments = aggregates.iter().flat_map(|(_, call)| call.arguments.iter().chain(&call.filter));
        let used: HashSet<_> =
            keys.iter().map(|(_, key)| key).chain(arguments).flat_map(Expr::columns).collect();
        let mut shared = input.columns();
        shared.retain(|column| used.contains(&column.id));

        let id = self.ids.shared();
        let mut inputs = Vec::new();
        for set in sets {
            let columns: Vec<_> =
                shared.iter().map(|column| (self.new_column(column.data_type.clone()), column.id)).collect();
            let renamed = columns.iter().map(|(column, defined)| (*defined, column.id)).collect();
            let arm = self.aggregate_set(Plan::SharedScan { id, columns }, &renamed, grouping, set)?;
            inputs.push((arm.plan, arm.columns.iter().map(|named| named.column.id).collect()));
        }
        let body = Box::new(Plan::Union { inputs, columns: grouping.columns() });
        Ok(Plan::With {
            id,
            definition: Box::new(input),
            columns: shared.iter().map(|column| column.id).collect(),
            body,
        })
    }

    /// One set's rows: every key, NULL where it is not in the set, then the aggregates and the groupings.
    fn aggregate_set(
        &mut self,
        input: Plan,
        renamed: &HashMap<ColumnId, ColumnId>,
        grouping: &GroupingSets,
        set: &Set,
    ) -> Result<super::Rows> {
        let rename = &mut |expr: &mut Expr| {
            if let Operator::Column(id) = &mut expr.operator {
                *id = renamed.get(id).copied().unwrap_or(*id);
            }
        };
        let (mut groups, mut aggregates, mut output) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (_, key)) in grouping.keys.iter().enumerate() {
            if !set.contains(&index) {
                output.push(literal::null(key.data_type.clone()));
                continue;
            }
            let (column, mut key) = (self.new_column(key.data_type.clone()), self.budget.copy(key)?);
            key.rewrite(rename);
            output.push(column.to_expr());
            groups.push((column.id, key));
        }
        for (_, call) in &grouping.aggregates {
            let (column, mut call) = (self.new_column(call.data_type.clone()), call.clone());
            call.arguments.iter_mut().chain(&mut call.filter).for_each(|argument| argument.rewrite(rename));
            output.push(column.to_expr());
            aggregates.push((column.id, call));
        }
        output.extend(grouping.masks(set));
        let plan = Plan::Aggregate { input: Box::new(input), groups, aggregates };
        Ok(self.project(plan, output.into_iter().map(|value| (String::new(), value)).collect()))
    }
}

/// What the union of several grouping sets gives, under the ids that the rest of the query uses.
pub struct GroupingSets {
    pub keys: Vec<(ColumnId, Expr)>,
    pub aggregates: Vec<(ColumnId, AggregateCall)>,
    groupings: Vec<(ColumnId, Set)>,
}

impl GroupingSets {
    pub fn columns(&self) -> Vec<Column> {
        (self.keys.iter().map(|(id, key)| Column::new(*id, key.data_type.clone())))
            .chain(self.aggregates.iter().map(|(id, call)| Column::new(*id, call.data_type.clone())))
            .chain(self.groupings.iter().map(|(id, _)| Column::new(*id, DataType::BigInt)))
            .collect()
    }

    /// The value of each `GROUPING(…)` in the rows of one set.
    pub fn masks(&self, set: &Set) -> impl Iterator<Item = Expr> {
        self.groupings.iter().map(|(_, keys)| {
            let absent = keys.iter().fold(0, |bits: i64, key| bits << 1 | i64::from(!set.contains(key)));
            Expr::literal(absent, DataType::BigInt)
        })
    }
}

fn ungrouped_error(frame: &Frame, column: ColumnId) -> Error {
    let entry = frame.scope.entries().iter().find(|entry| entry.value.as_column() == Some(column));
    let subject =
        entry.map_or("a subquery that WHERE uses".to_owned(), |entry| format!("column \"{}\"", entry.name));
    error!(Binding, "{subject} must appear in GROUP BY or be used in an aggregate")
        .with_hint("GROUP BY ALL groups by every selected expression that is not an aggregate.")
        .at_token(frame.places.get(&column).copied().unwrap_or(Span::empty()))
}
