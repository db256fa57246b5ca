//! ASOF joins, which match each left row with only the nearest of the right rows that an inequality allows.
//!
//! A right row is the nearest until the next one in order qualifies too. So a window gives each the next one's
//! value, and what remains is an ordinary join on an interval, which the executor answers by binary search.

use dunlin_expr::window;
use dunlin_expr::{Comparison, Expr, Operator};
use dunlin_vector::{DataType, Interval, Physical, Result, Value, bail};

use super::Binder;
use super::expression::coalesce;
use crate::optimize::predicate::{uses_any, uses_only};
use crate::parse::place::unsupported;
use crate::plan::{Join, JoinKey, Plan, SortKey, Window};

impl Binder<'_> {
    pub(super) fn keep_nearest(&mut self, join: &mut Join) -> Result<()> {
        use Comparison::*;
        let (left, right) = (join.left.column_ids(), join.right.column_ids());
        let is_right = |expr: &Expr| !uses_any(expr, &left) && uses_any(expr, &right);
        let (mut partition, mut inequalities) = (Vec::new(), Vec::new());
        for condition in join.conditions.iter().filter(|condition| uses_any(condition, &right)) {
            match (&condition.operator, &condition.arguments[..]) {
                _ if condition.is_volatile() => {
                    return Err(unsupported("a random condition in an ASOF join"));
                }
                _ if is_right(condition) => partition.push(condition.clone()),
                _ if let Some(key) = JoinKey::of(condition, &right) => partition.push(key.right.clone()),
                (
                    &Operator::Compare(comparison @ (Less | LessOrEqual | Greater | GreaterOrEqual)),
                    [one, other],
                ) if is_right(one) && uses_only(other, &left) || is_right(other) && uses_only(one, &left) => {
                    let as_written = (one.clone(), comparison, other.clone());
                    let flipped = (other.clone(), comparison.flipped(), one.clone());
                    inequalities.push(if is_right(one) { as_written } else { flipped });
                }
                _ => {
                    return Err(unsupported(
                        "in an ASOF join, a condition on both sides other than =, <, <=, > or >=",
                    ));
                }
            }
        }
        let Ok([(own, comparison, probe)]) = <[_; 1]>::try_from(inequalities) else {
            bail!(Binding, "an ASOF join needs exactly one inequality between its sides");
        };

        let (descending, data_type) = (matches!(comparison, Greater | GreaterOrEqual), own.data_type.clone());
        let next = self.new_column(data_type.clone());
        let lead = window::find("lead").expect("it is built in").bind(vec![own.clone()])?;
        let keys = vec![SortKey { expr: own.clone(), descending, nulls_first: false }];
        let input = Box::new(join.right.take());
        *join.right = Plan::Window(Window { input, partition, keys, calls: vec![(next.id, lead)] });

        let next = next.to_expr();
        let is_outdone = next.clone().compare(comparison, probe.clone());
        join.conditions.push(coalesce(vec![is_outdone.negated(), Expr::boolean(true)]));
        // The rest follows from that, and lets the join pass over rows without testing them.
        join.conditions.push(next.clone().compare(Distinct, own));
        let extreme = match data_type.integer_bounds() {
            Some((min, max)) => Value::Integer(if descending { min } else { max }),
            None if data_type.is_float() => {
                Value::Float(if descending { f64::NEG_INFINITY } else { f64::NAN })
            }
            None if descending && data_type.physical() == Physical::String => Value::String([].into()),
            // No text holds this byte.
            None if data_type == DataType::Varchar => Value::String([u8::MAX].into()),
            None if data_type == DataType::Interval => Value::Interval(match descending {
                true => Interval { months: i32::MIN, days: i32::MIN, micros: i64::MIN },
                false => Interval { months: i32::MAX, days: i32::MAX, micros: i64::MAX },
            }),
            None => return Ok(()),
        };
        let reach = coalesce(vec![next, Expr::literal(extreme, data_type)]);
        join.conditions.push(reach.compare(if descending { LessOrEqual } else { GreaterOrEqual }, probe));
        Ok(())
    }
}
