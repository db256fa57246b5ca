//! ORDER BY and LIMIT.

use dunlin_expr::program::evaluate;
use dunlin_expr::{Expr, coercion};
use dunlin_vector::{DataType, Result, bail, error};
use hashbrown::HashMap;
use sqlparser::ast::{
    self, Fetch, LimitClause, Offset, OrderByExpr, OrderByKind, OrderByOptions, OrderBySort,
};

use super::call::column_identifier;
use super::collation::Collation;
use super::frame::Clause;
use super::scope::Scope;
use super::select_list::Item;
use super::{Binder, Named, Rows, refuse_any};
use crate::parse::column_name::column_name;
use crate::parse::node::{Call, Form, place_of};
use crate::parse::place::{At, unsupported};
use crate::plan::{Plan, SortKey};

/// The select list, followed by whatever else ORDER BY and DISTINCT ON need.
pub struct Ordering {
    pub items: Vec<Item>,
    /// How many of the items are result columns.
    pub visible: usize,
    /// Names in lower case. `None` if columns of different values have the name.
    by_name: HashMap<String, Option<usize>>,
    by_value: HashMap<Expr, usize>,
}

/// A sort key, as a position among the items.
pub struct Key {
    item: usize,
    descending: bool,
    nulls_first: bool,
}

impl Ordering {
    pub fn new(items: Vec<Item>) -> Self {
        Self { visible: items.len(), items, by_name: HashMap::new(), by_value: HashMap::new() }
    }

    /// Most queries sort by nothing, so the maps are filled on first use.
    fn index(&mut self) {
        if !self.by_value.is_empty() {
            return;
        }
        for (index, item) in self.items.iter().enumerate() {
            self.by_value.entry(item.value.clone()).or_insert(index);
            let named = self.by_name.entry(item.name.to_ascii_lowercase()).or_insert(Some(index));
            if item.is_alias {
                *named = Some(index);
            } else if named
                .is_some_and(|first| !self.items[first].is_alias && self.items[first].value != item.value)
            {
                *named = None;
            }
        }
    }

    fn named(&self, name: &str) -> Option<usize> {
        self.by_name.get(&name.to_ascii_lowercase()).copied().flatten()
    }

    fn add(&mut self, value: Expr) -> usize {
        *self.by_value.entry(value).or_insert_with_key(|value| {
            self.items.push(Item { name: String::new(), value: value.clone(), is_alias: false });
            self.items.len() - 1
        })
    }
}

/// The item that a whole number stands for in `clause`, counting from 1.
pub fn ordinal(syntax: &ast::Expr, count: usize, clause: Clause) -> Result<Option<usize>> {
    let ast::Expr::Value(ast::ValueWithSpan { value: ast::Value::Number(digits, _), span }) = syntax else {
        return Ok(None);
    };
    match digits.parse::<i128>() {
        Ok(number) if (1..=count as i128).contains(&number) => Ok(Some(number as usize - 1)),
        Ok(_) => {
            Err(error!(Binding, "{} {digits} is out of range: the columns are 1 to {count}", clause.name())
                .at_token(*span))
        }
        Err(_) => Ok(None),
    }
}

pub fn resolve_keys(keys: &[Key], columns: &[Named]) -> Vec<SortKey> {
    let resolve = |&Key { item, descending, nulls_first }| SortKey {
        expr: columns[item].column.to_expr(),
        descending,
        nulls_first,
    };
    keys.iter().map(resolve).collect()
}

pub fn sort(input: Plan, keys: Vec<SortKey>) -> Plan {
    if keys.is_empty() { input } else { Plan::Sort { input: Box::new(input), keys } }
}

fn key(item: usize, options: &OrderByOptions) -> Result<Key> {
    let OrderByOptions { sort, nulls_first } = options;
    let descending = match sort {
        None | Some(OrderBySort::Asc) => false,
        Some(OrderBySort::Desc) => true,
        Some(OrderBySort::Using(_)) => return Err(unsupported("ORDER BY with USING")),
    };
    Ok(Key { item, descending, nulls_first: nulls_first.unwrap_or(false) })
}

impl<'a> Binder<'a> {
    pub(super) fn order_by(
        &mut self,
        order_by: &'a ast::OrderBy,
        ordering: &mut Ordering,
    ) -> Result<Vec<Key>> {
        let ast::OrderBy { kind, interpolate } = order_by;
        refuse_any(&[(interpolate.is_some(), "INTERPOLATE")])?;
        let terms = match kind {
            OrderByKind::All(options) => {
                return (0..ordering.visible).map(|item| key(item, options)).collect();
            }
            OrderByKind::Expressions(terms) => terms,
        };
        let mut keys = Vec::new();
        for OrderByExpr { expr, options, with_fill } in terms {
            refuse_any(&[(with_fill.is_some(), "WITH FILL")])?;
            for (_, item) in
                self.expanded(&mut |binder| binder.position(expr, ordering)).at_token(place_of(expr))?
            {
                keys.push(key(item, options)?);
            }
        }
        Ok(keys)
    }

    /// The ORDER BY of a window or an aggregate, in which a number is no position and a name no result column.
    pub(super) fn sort_keys(&mut self, terms: &'a [OrderByExpr]) -> Result<Vec<SortKey>> {
        let mut keys = Vec::new();
        for OrderByExpr { expr, options, with_fill } in terms {
            refuse_any(&[(with_fill.is_some(), "WITH FILL")])?;
            let Key { descending, nulls_first, item: _ } = key(0, options)?;
            let (expr, collation) = Collation::split(expr)?;
            keys.push(SortKey {
                expr: collation.unwrap_or_default().fold(self.expr(expr)?)?,
                descending,
                nulls_first,
            });
        }
        Ok(keys)
    }

    pub(super) fn positions(
        &mut self,
        terms: &'a [ast::Expr],
        ordering: &mut Ordering,
    ) -> Result<Vec<usize>> {
        let mut items = Vec::new();
        for term in terms {
            items.extend(
                self.expanded(&mut |binder| binder.position(term, ordering))?
                    .into_iter()
                    .map(|(_, item)| item),
            );
        }
        Ok(items)
    }

    /// The item that a term stands for. A result column's name wins over a column of FROM.
    fn position(&mut self, term: &'a ast::Expr, ordering: &mut Ordering) -> Result<usize> {
        ordering.index();
        if let (term, Some(collation)) = Collation::split(term)? {
            let item = self.position(term, ordering)?;
            return Ok(ordering.add(collation.fold(ordering.items[item].value.clone())?));
        }
        let number = Call::of(term).filter(|call| call.name == "#").map_or(term, |call| call.operands()[0]);
        if let Some(item) = ordinal(number, ordering.visible, Clause::OrderBy)? {
            return Ok(item);
        }
        match term {
            ast::Expr::Identifier(name) if let Some(item) = ordering.named(&name.value) => return Ok(item),
            ast::Expr::Value(literal) if !matches!(literal.value, ast::Value::Null) => {
                let error = error!(Binding, "ordering by a constant or a parameter would have no effect");
                return Err(error.with_hint("Name a column, in double quotes if it needs any."));
            }
            _ => {}
        }
        if !matches!(self.frame().clause, Clause::OrderBy) {
            // After a set operation, a term may repeat the text of a result column: `t.a`, or `a + 1`.
            let name = column_identifier(term).map_or_else(|| column_name(term), |name| name.value.clone());
            if let Some(item) = ordering.named(&name) {
                return Ok(item);
            }
        }
        Ok(ordering.add(self.expr(term)?))
    }

    /// ORDER BY after anything but a plain SELECT, where only the result's columns are in sight.
    pub(super) fn sort_result(&mut self, rows: Rows, order_by: &'a ast::OrderBy) -> Result<Rows> {
        let item =
            |named: &Named| Item { name: named.name.clone(), value: named.column.to_expr(), is_alias: false };
        let mut ordering = Ordering::new(rows.columns.iter().map(item).collect());
        self.enter(
            Scope::of_table("", rows.columns.clone()),
            Clause::Other("the ORDER BY of a set operation"),
        );
        let keys = self.order_by(order_by, &mut ordering)?;
        let plan = self.attach_subqueries(
            rows.plan,
            &ordering.items.iter().map(|item| &item.value).collect::<Vec<_>>(),
        )?;
        self.leave();
        let mut rows =
            self.project(plan, ordering.items.into_iter().map(|item| (item.name, item.value)).collect());
        rows.plan = sort(rows.plan, resolve_keys(&keys, &rows.columns));
        rows.columns.truncate(ordering.visible);
        Ok(rows)
    }

    pub(super) fn limit(
        &mut self,
        input: Plan,
        is_closed: bool,
        clause: Option<&'a LimitClause>,
        fetch: Option<&'a Fetch>,
    ) -> Result<Plan> {
        let (limit, offset) = match clause {
            None => (None, None),
            Some(LimitClause::LimitOffset { limit, offset, limit_by }) => {
                refuse_any(&[(!limit_by.is_empty(), "LIMIT BY")])?;
                (limit.as_ref(), offset.as_ref().map(|Offset { value, rows: _ }| value))
            }
            Some(LimitClause::OffsetCommaLimit { .. }) => return Err(unsupported("LIMIT with a comma")),
        };
        let limit = match fetch {
            None if let Some(call) = limit
                .and_then(Call::of)
                .filter(|call| call.name == "percent" && call.form == Form::Operator) =>
            {
                let percent = self.amount(call.operands()[0], true, "LIMIT")?;
                Some(self.share_of_rows(&input, is_closed, percent, call.span)?)
            }
            None => self.row_count(limit, "LIMIT")?,
            Some(_) if limit.is_some() => {
                bail!(Syntax, "syntax error: a query takes LIMIT or FETCH, not both")
            }
            Some(Fetch { with_ties, percent, quantity }) => {
                refuse_any(&[(*with_ties, "WITH TIES"), (*percent, "FETCH with a percentage")])?;
                if quantity.is_some() { self.row_count(quantity.as_ref(), "FETCH")? } else { Some(1) }
            }
        };
        let offset = self.row_count(offset, "OFFSET")?.unwrap_or(0);
        Ok(if limit.is_none() && offset == 0 {
            input
        } else {
            Plan::Limit { input: Box::new(input), limit, offset }
        })
    }

    /// NULL counts as no clause at all.
    fn row_count(&mut self, syntax: Option<&'a ast::Expr>, clause: &'static str) -> Result<Option<u64>> {
        let Some(syntax) = syntax else { return Ok(None) };
        let count = self.known_value(syntax, clause).and_then(|count| {
            self.check_exact(syntax, &DataType::BigInt)?;
            let count = evaluate(&coercion::cast(count, &DataType::BigInt, false)?)?.as_integer();
            count.map(u64::try_from).transpose().map_err(|_| error!(Binding, "{clause} cannot be negative"))
        });
        count.at_token(place_of(syntax))
    }
}
