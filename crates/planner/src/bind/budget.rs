//! Limits on what binding builds. Aliases, views and WITH queries let a short text stand for a tree of any
//! depth, or of exponential size, so the parser's limits are not enough.

use dunlin_expr::Expr;
use dunlin_vector::{DataType, Result, bail};

use crate::parse::limits::{MAX_EXPRESSION_HEIGHT, too_deep};

/// Later stages spend a few calls of stack on each level of a plan.
const MAX_PLAN_HEIGHT: usize = 400;

/// Queries within queries, counting those of views.
const MAX_QUERY_NESTING: usize = 64;

/// The levels of an expression, with those of the macros, subqueries and views within it.
const MAX_EXPRESSION_LEVELS: usize = 300;

/// Every pass over a value recurses over its type. JSON files nest as deep as this.
const MAX_TYPE_NESTING: usize = 128;

/// A struct of two copies of a value doubles its type at no cost, and every later use pays for that.
const MAX_TYPE_PARTS: usize = 100_000;

/// Expression nodes made by repeating an alias or an operand. About 100 MB.
const MAX_COPIED_NODES: usize = 1 << 20;

/// How often views, and WITH queries that are not shared, may be bound in one statement.
const MAX_EXPANSIONS: usize = 20_000;

#[derive(Default)]
pub struct Budget {
    query_nesting: usize,
    expression_levels: usize,
    copied_nodes: usize,
    expansions: usize,
}

impl Budget {
    pub fn copy(&mut self, expr: &Expr) -> Result<Expr> {
        if !expr.arguments.is_empty() {
            self.copied_nodes += expr.nodes().count();
        }
        if self.copied_nodes > MAX_COPIED_NODES {
            bail!(Limit, "repeated aliases and operands expand past the limit of {MAX_COPIED_NODES} terms");
        }
        if height(expr) > MAX_EXPRESSION_HEIGHT {
            return Err(too_deep("a reused expression nests", MAX_EXPRESSION_HEIGHT));
        }
        Ok(expr.clone())
    }

    pub fn expand(&mut self) -> Result<()> {
        self.expansions += 1;
        if self.expansions > MAX_EXPANSIONS {
            bail!(Limit, "views and WITH queries are expanded more than the limit of {MAX_EXPANSIONS} times");
        }
        Ok(())
    }

    pub fn enter_query(&mut self) -> Result<()> {
        if self.query_nesting == MAX_QUERY_NESTING {
            return Err(too_deep("queries and views nest", MAX_QUERY_NESTING));
        }
        self.query_nesting += 1;
        Ok(())
    }

    pub fn leave_query(&mut self) {
        self.query_nesting -= 1;
    }

    pub fn enter_expression(&mut self) -> Result<()> {
        if self.expression_levels == MAX_EXPRESSION_LEVELS {
            return Err(too_deep(
                "an expression, with its macros and subqueries, nests",
                MAX_EXPRESSION_LEVELS,
            ));
        }
        self.expression_levels += 1;
        Ok(())
    }

    /// Takes the outcome of binding the expression, and checks its type.
    #[inline(never)]
    pub fn leave_expression(&mut self, bound: Result<Expr>) -> Result<Expr> {
        self.expression_levels -= 1;
        bound.and_then(|bound| check_type(&bound.data_type).map(|()| bound))
    }
}

/// Columns and named types carry a type from one expression or statement to the next, which may wrap it again.
pub fn check_type(data_type: &DataType) -> Result<()> {
    let (mut pending, mut next, mut parts) = (Vec::new(), Some((data_type, 0)), 0);
    while let Some((data_type, depth)) = next {
        parts += 1;
        if depth > MAX_TYPE_NESTING {
            return Err(too_deep("a type nests", MAX_TYPE_NESTING));
        } else if parts > MAX_TYPE_PARTS {
            bail!(Limit, "a type has more than the limit of {MAX_TYPE_PARTS} members");
        }
        match data_type {
            DataType::List(element) => pending.push((&**element, depth + 1)),
            DataType::Map(entry) => pending.extend([(&entry.0, depth + 1), (&entry.1, depth + 1)]),
            DataType::Struct(fields) => pending.extend(fields.iter().map(|it| (&it.data_type, depth + 1))),
            _ => {}
        }
        next = pending.pop();
    }
    Ok(())
}

pub fn check_plan_height(height: usize) -> Result<()> {
    if height > MAX_PLAN_HEIGHT {
        return Err(too_deep(
            "the joins, subqueries and WITH queries of this statement stack",
            MAX_PLAN_HEIGHT,
        ));
    }
    Ok(())
}

fn height(expr: &Expr) -> usize {
    let mut tallest = 0;
    for argument in &expr.arguments {
        tallest = tallest.max(height(argument));
    }
    tallest + 1
}
