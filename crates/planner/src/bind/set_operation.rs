//! UNION, INTERSECT and EXCEPT. A run of one operator is bound as a whole, without recursion.

use dunlin_expr::{Comparison, Expr, coercion};
use dunlin_vector::{DataType, ErrorKind, Result, bail, error};
use hashbrown::HashMap;
use sqlparser::ast::{self, SetExpr, SetOperator, SetQuantifier};
use sqlparser::tokenizer::Span;

use super::budget::check_plan_height;
use super::{Binder, Named, Rows, literal};
use crate::parse::place::At;
use crate::plan::{Join, JoinKind, Plan};

#[derive(Clone, Copy, PartialEq)]
struct Operation {
    operator: SetOperator,
    /// Whether duplicates count, as with ALL.
    is_bag: bool,
    by_name: bool,
}

fn split(body: &SetExpr) -> Option<(Operation, &SetExpr, &SetExpr)> {
    let SetExpr::SetOperation { left, op, set_quantifier, right } = body else { return None };
    let (is_bag, by_name) = match set_quantifier {
        SetQuantifier::None | SetQuantifier::Distinct => (false, false),
        SetQuantifier::All => (true, false),
        SetQuantifier::ByName | SetQuantifier::DistinctByName => (false, true),
        SetQuantifier::AllByName => (true, true),
    };
    Some((Operation { operator: *op, is_bag, by_name }, left, right))
}

/// Looks through parentheses that add no clause.
fn unwrapped(mut body: &SetExpr) -> &SetExpr {
    while let SetExpr::Query(query) = body
        && let ast::Query {
            body: inner,
            with: None,
            order_by: None,
            limit_clause: None,
            fetch: None,
            locks,
            for_clause: None,
            settings: None,
            format_clause: None,
            pipe_operators,
        } = &**query
        && locks.is_empty()
        && pipe_operators.is_empty()
    {
        body = inner;
    }
    body
}

fn place_of_arm(mut arm: &SetExpr) -> Span {
    loop {
        arm = match arm {
            SetExpr::Select(select) => return select.select_token.0.span,
            SetExpr::Query(query) => &query.body,
            SetExpr::SetOperation { left, .. } => left,
            _ => return Span::empty(),
        };
    }
}

impl<'a> Binder<'a> {
    pub(super) fn set_operation(&mut self, body: &'a SetExpr) -> Result<Rows> {
        let Some((operation, ..)) = split(body) else { return self.body(body) };
        if operation.by_name && operation.operator != SetOperator::Union {
            bail!(Syntax, "syntax error: BY NAME goes only with UNION");
        }
        let (mut arms, mut rebind) = (Vec::<Rows>::new(), None);
        // EXCEPT does not associate, so its right side is always one arm.
        let mut pending = vec![(body, true)];
        while let Some((arm, may_split)) = pending.pop() {
            match split(unwrapped(arm)).filter(|(inner, ..)| may_split && *inner == operation) {
                Some((_, left, right)) => {
                    pending.extend([(right, operation.operator != SetOperator::Except), (left, true)])
                }
                None => {
                    let (frames, ctes) = (self.frames.len(), self.ctes.len());
                    match self.body(unwrapped(arm)) {
                        Ok(rows) if rebind.is_none() => arms.push(rows),
                        Err(error) if rebind.is_none() && error.kind() != ErrorKind::Rebind => {
                            return Err(error);
                        }
                        // The other arms are bound only so that all their files are asked for in one round.
                        outcome => {
                            rebind = rebind.or(outcome.err());
                            self.frames.truncate(frames);
                            self.ctes.truncate(ctes);
                            continue;
                        }
                    }
                    let (first, this) = (arms[0].columns.len(), arms[arms.len() - 1].columns.len());
                    if first != this && !operation.by_name {
                        let operator = operation.operator;
                        let error =
                            error!(Binding, "the queries of this {operator} give {first} and {this} columns");
                        return Err(error.at_token(place_of_arm(arm)));
                    }
                }
            }
        }
        rebind.map_or(Ok(()), Err)?;
        let arms = self.align(arms, operation.by_name).at_token(place_of_arm(body))?;
        let rows = match operation.operator {
            SetOperator::Union => self.union(arms),
            SetOperator::Intersect => self.match_arms(arms, &JoinKind::Semi, operation.is_bag)?,
            SetOperator::Except | SetOperator::Minus => {
                self.match_arms(arms, &JoinKind::Anti, operation.is_bag)?
            }
        };
        Ok(if operation.is_bag { rows } else { self.distinct(rows) })
    }

    /// Gives all arms the same columns, of the same types.
    pub(super) fn align(&mut self, arms: Vec<Rows>, by_name: bool) -> Result<Vec<Rows>> {
        let mut fields: Vec<(String, DataType)> = Vec::new();
        let mut positions = HashMap::new();
        let mut placed = Vec::with_capacity(arms.len());
        for arm in arms {
            let mut values: Vec<Option<Expr>> = Vec::new();
            for (index, Named { name, column }) in arm.columns.into_iter().enumerate() {
                let index = if by_name {
                    *positions.entry(name.to_ascii_lowercase()).or_insert(fields.len())
                } else {
                    index
                };
                match fields.get_mut(index) {
                    // As in DuckDB, text is the last resort.
                    Some((_, common)) => {
                        *common =
                            coercion::common_type(common, &column.data_type).unwrap_or(DataType::Varchar)
                    }
                    None => fields.push((name, column.data_type.clone())),
                }
                values.resize(values.len().max(index + 1), None);
                if values[index].replace(column.to_expr()).is_some() {
                    bail!(
                        Binding,
                        "UNION BY NAME needs distinct names, and \"{}\" stands twice",
                        fields[index].0
                    );
                }
            }
            placed.push((arm.plan, values));
        }
        let mut aligned = Vec::with_capacity(placed.len());
        for (plan, mut values) in placed {
            values.resize(fields.len(), None);
            let mut columns = Vec::with_capacity(fields.len());
            for (value, (name, data_type)) in values.into_iter().zip(&fields) {
                let value = value.unwrap_or_else(|| literal::null(data_type.clone()));
                columns.push((name.clone(), coercion::cast(value, data_type, false)?));
            }
            aligned.push(self.project(plan, columns));
        }
        Ok(aligned)
    }

    /// UNION ALL of arms whose types agree.
    pub(super) fn union(&mut self, arms: Vec<Rows>) -> Rows {
        let mut columns = arms[0].columns.clone();
        columns.iter_mut().for_each(|named| named.column.id = self.ids.column());
        let inputs =
            arms.into_iter().map(|arm| (arm.plan, arm.columns.iter().map(|named| named.column.id).collect()));
        let plan = Plan::Union {
            inputs: inputs.collect(),
            columns: columns.iter().map(|named| named.column.clone()).collect(),
        };
        Rows { plan, columns }
    }

    /// Keeps the first arm's rows that have, or lack, an equal in each other arm. With ALL, duplicates are
    /// numbered, so that the nth copy of a row is matched only by an nth copy.
    fn match_arms(&mut self, mut arms: Vec<Rows>, kind: &JoinKind, is_bag: bool) -> Result<Rows> {
        check_plan_height(arms.len())?;
        let Rows { mut plan, columns } = arms.remove(0);
        for arm in arms {
            let (left, left_keys) = self.match_keys(plan, &columns, is_bag);
            let (right, right_keys) = self.match_keys(arm.plan, &arm.columns, is_bag);
            let conditions = left_keys
                .into_iter()
                .zip(right_keys)
                .map(|(left, right)| left.compare(Comparison::NotDistinct, right));
            plan = Plan::Join(Join {
                kind: kind.clone(),
                left: Box::new(left),
                right: Box::new(right),
                conditions: conditions.collect(),
            });
        }
        Ok(Rows { plan, columns })
    }

    fn match_keys(&mut self, plan: Plan, columns: &[Named], is_bag: bool) -> (Plan, Vec<Expr>) {
        let mut keys: Vec<Expr> = columns.iter().map(|named| named.column.to_expr()).collect();
        if !is_bag {
            return (plan, keys);
        }
        let (plan, number) = self.number_rows(plan, keys.clone(), Vec::new());
        keys.push(number.to_expr());
        (plan, keys)
    }
}
