//! Folds constants and brings expressions into the forms that the other passes and the scans recognise.
//!
//! A constant that fails to fold is left alone: the query may never evaluate it.

mod comparison;
mod logic;

use dunlin_expr::{Expr, Operator, program};
use dunlin_vector::{Result, Value};
pub use logic::remove_repeats;

use super::predicate::null;
use crate::statement::Query;

pub fn run(query: &mut Query) -> Result<()> {
    query.plan.rewrite_top_down(&mut |node| node.expressions_mut().into_iter().for_each(simplify));
    Ok(())
}

pub fn simplify(expr: &mut Expr) {
    expr.rewrite(&mut simplify_node);
}

/// Simplifies a node whose arguments are simple already.
fn simplify_node(node: &mut Expr) {
    if node.arguments.is_empty() {
        return;
    }
    if node.arguments.iter().all(|argument| argument.as_literal().is_some()) && !node.is_volatile() {
        if let Ok(value) = program::evaluate(node) {
            *node = Expr::literal(value, node.data_type.clone());
        }
        return;
    }
    match &node.operator {
        Operator::And | Operator::Or => logic::simplify_chain(node),
        Operator::Not => logic::simplify_not(node),
        Operator::Compare(_) => comparison::simplify_comparison(node),
        Operator::InList(_) => comparison::simplify_list(node),
        Operator::Case => simplify_case(node),
        Operator::Coalesce => simplify_coalesce(node),
        Operator::Call(function) if function.propagates_nulls() && node.arguments.iter().any(is_null) => {
            *node = null(&node.data_type);
        }
        Operator::Call(function) if function.name() == "struct_extract" => simplify_extract(node),
        _ => {}
    }
}

fn is_null(expr: &Expr) -> bool {
    expr.as_literal().is_some_and(Value::is_null)
}

fn is_boolean(expr: &Expr, value: bool) -> bool {
    expr.as_literal() == Some(&value.into())
}

fn simplify_case(node: &mut Expr) {
    let mut arguments = std::mem::take(&mut node.arguments).into_iter();
    while let Some(first) = arguments.next() {
        match arguments.next() {
            None => node.arguments.push(first),
            Some(result) if is_boolean(&first, true) => {
                node.arguments.push(result);
                break;
            }
            Some(_) if first.as_literal().is_some() => {}
            Some(result) => node.arguments.extend([first, result]),
        }
    }
    unwrap_only_argument(node);
}

fn simplify_coalesce(node: &mut Expr) {
    node.arguments.retain(|argument| !is_null(argument));
    if let Some(last) = node.arguments.iter().position(|argument| argument.as_literal().is_some()) {
        node.arguments.truncate(last + 1);
    }
    unwrap_only_argument(node);
}

/// Takes a member straight from a struct that is only built to be read.
fn simplify_extract(node: &mut Expr) {
    if let [source, position] = &mut node.arguments[..]
        && matches!(&source.operator, Operator::Call(function) if function.name() == "row")
        && let Some(position) = position.as_literal().and_then(Value::as_integer)
        && source.arguments[position as usize - 1].data_type == node.data_type
    {
        *node = source.arguments.swap_remove(position as usize - 1);
    }
}

fn unwrap_only_argument(node: &mut Expr) {
    if node.arguments.len() == 1 {
        *node = node.arguments.remove(0);
    }
}
