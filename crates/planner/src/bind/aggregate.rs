//! Calls of aggregate functions, and of GROUPING.

use dunlin_expr::Expr;
use dunlin_expr::aggregate::{self, AggregateCall, Direction};
use dunlin_vector::{DataType, Result, Value, bail};
use sqlparser::ast;
use sqlparser::tokenizer::Span;

use super::Binder;
use crate::parse::node::Call;
use crate::parse::place::unsupported;
use crate::plan::SortKey;

impl<'a> Binder<'a> {
    /// An aggregate belongs to the innermost query whose columns it uses, which need not be the one it stands in.
    pub(super) fn aggregate(&mut self, call: &Call<'a>) -> Result<Expr> {
        let counts = self.reference_counts();
        let subqueries = self.frame().subqueries.len();
        let was_in_aggregate = std::mem::replace(&mut self.frame().in_aggregate, true);
        let bound = self.aggregate_call(call.name, call)?;
        self.frame().in_aggregate = was_in_aggregate;

        let current = self.frames.len() - 1;
        let level = self.innermost_referenced(&counts).unwrap_or(current);
        if level != current && self.frame().subqueries.len() != subqueries {
            return Err(unsupported("a subquery within an aggregate of an outer query"));
        }
        let owner = &mut self.frames[level];
        if owner.in_aggregate
            || bound.arguments.iter().chain(&bound.filter).any(|argument| owner.has_aggregate(argument))
        {
            bail!(Binding, "an aggregate cannot contain another");
        }
        if !owner.clause.follows_grouping() {
            bail!(Binding, "{} cannot contain an aggregate", owner.clause.name());
        }
        let data_type = bound.data_type.clone();
        let id = *owner.aggregates.entry(bound).or_insert_with(|| self.ids.column());
        owner.aggregate_columns.insert(id);
        Ok(Expr::column(id, data_type))
    }

    /// Binds the parts of a call, whether of a group or over a window.
    pub(super) fn aggregate_call(&mut self, name: &str, call: &Call<'a>) -> Result<AggregateCall> {
        let (mut arguments, mut keys) = (self.exprs(&call.operands())?, self.sort_keys(call.order_by)?);
        // A quantile counts from the end that its order names.
        let is_reversed =
            matches!((name, &keys[..]), ("quantile_cont" | "quantile_disc", [key]) if key.descending);
        let mode_order =
            keys.first().filter(|key| name == "mode" && arguments.iter().all(|it| *it == key.expr));
        let mode_order = mode_order.map(|key| Value::from(key.descending));
        // WITHIN GROUP gives the value as the key.
        if matches!(
            (name, arguments.len(), keys.len()),
            ("quantile_cont" | "quantile_disc", 1, 1) | ("mode", 0, 1)
        ) {
            arguments.insert(0, keys.remove(0).expr);
        }
        if call.distinct && !keys.iter().all(|key| arguments.contains(&key.expr)) {
            bail!(Binding, "with DISTINCT, an aggregate can be ordered only by its arguments");
        }
        let mut bound = aggregate::bind(name, arguments)?;
        for SortKey { expr, descending, nulls_first } in keys {
            bound.order_by(expr, Direction { descending, nulls_first });
        }
        if is_reversed {
            bound.constant = bound.constant.as_ref().map(negated);
        }
        bound.constant = bound.constant.or(mode_order);
        bound.distinct = call.distinct;
        bound.filter = call.filter.map(|filter| self.condition(filter)).transpose()?;
        Ok(bound)
    }

    pub(super) fn grouping(&mut self, operands: &[&'a ast::Expr], span: Span) -> Result<Expr> {
        let frame = self.frame();
        if !frame.clause.follows_grouping() || frame.in_aggregate {
            bail!(Binding, "GROUPING belongs in SELECT, HAVING or ORDER BY, outside any aggregate");
        }
        if operands.len() >= i64::BITS as usize {
            bail!(Binding, "GROUPING takes fewer than {} arguments", i64::BITS);
        }
        let keys = self.exprs(operands)?;
        let column = self.new_column(DataType::BigInt);
        self.frame().groupings.push((column.id, keys, span));
        self.frame().aggregate_columns.insert(column.id);
        Ok(column.to_expr())
    }
}

/// Fractions that count from the other end.
fn negated(fractions: &Value) -> Value {
    match fractions {
        Value::List(list) => Value::List(list.iter().map(negated).collect()),
        fraction => fraction.as_float().map_or(Value::Null, |fraction| Value::Float(-fraction)),
    }
}
