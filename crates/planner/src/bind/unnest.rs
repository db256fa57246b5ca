//! UNNEST in a select list. Each call leaves a column behind, and its list waits in the frame.
//!
//! Lists that are unnested at the same level go side by side. As in DuckDB, levels count from the innermost.

use dunlin_expr::program::constant_value;
use dunlin_expr::{ColumnId, Expr, coercion};
use dunlin_vector::{DataType, Result, Value, bail};

use super::call::function;
use super::frame::Clause;
use super::walk::referenced_columns;
use super::{Binder, literal};
use crate::parse::node::Call;
use crate::plan::Plan;

pub const FUNCTIONS: &str = "unnest unlist generate_subscripts regexp_split_to_table";

pub struct Unnested {
    pub column: ColumnId,
    pub list: Expr,
    /// How many levels of the same call are unnested after this one.
    level: usize,
}

/// A value of a select item, with its name if it is the field of a struct.
pub type Member = (Option<String>, Expr);

impl<'a> Binder<'a> {
    /// Where a struct may not become several columns.
    pub(super) fn unnest_value(&mut self, call: &Call<'a>) -> Result<Expr> {
        match self.unnest(call)?.pop() {
            Some((None, value)) => Ok(value),
            _ => bail!(Binding, "UNNEST of a struct must be a whole item of the select list"),
        }
    }

    pub(super) fn unnest(&mut self, call: &Call<'a>) -> Result<Vec<Member>> {
        let (mut values, mut depth, mut keeps_parents) = (Vec::new(), 1, false);
        for (name, syntax) in call.arguments() {
            let Some(name) = name else {
                values.push(self.expr(syntax)?);
                continue;
            };
            let option =
                coercion::cast(self.constant(syntax, "an option of UNNEST")?, &DataType::UInteger, false)?;
            match (name.value.to_ascii_lowercase().as_str(), constant_value(&option)) {
                ("recursive", Some(Value::Integer(is_set))) => {
                    depth = if is_set > 0 && depth == 1 { usize::MAX } else { depth }
                }
                ("max_depth", Some(Value::Integer(most @ 1..))) => depth = most as usize,
                ("keep_parent_names", Some(Value::Integer(is_set))) => keeps_parents = is_set > 0,
                _ => bail!(
                    Binding,
                    "the options of UNNEST are recursive, keep_parent_names and a positive max_depth"
                ),
            }
        }
        super::call::refuse_modifiers(call)?;
        let value = match (call.name, values.len()) {
            ("regexp_split_to_table", 2) => function("regexp_split_to_array", values)?,
            ("generate_subscripts", 2) if constant_value(&values[1]) == Some(1.into()) => function(
                "generate_series",
                vec![literal::number("1")?, function("len", vec![values.remove(0)])?],
            )?,
            ("unnest" | "unlist", 1) => values.remove(0),
            _ => bail!(Binding, "{} was given the wrong arguments", call.name),
        };
        let mut members = Vec::new();
        let (value, levels) = self.unnest_lists(value, depth)?;
        self.unnest_structs((None, value), depth - levels, keeps_parents, &mut members)?;
        Ok(members)
    }

    /// Unnests up to `depth` levels of lists, and says how many there were.
    fn unnest_lists(&mut self, mut value: Expr, depth: usize) -> Result<(Expr, usize)> {
        match value.data_type {
            DataType::Null => value = value.cast(&DataType::list(DataType::Null)),
            DataType::List(_) | DataType::Struct(_) => {}
            other => bail!(Binding, "UNNEST takes a list or a struct, not {other}"),
        }
        let element = |list: &DataType| list.element().filter(|_| matches!(list, DataType::List(_)));
        let types: Vec<DataType> =
            std::iter::successors(element(&value.data_type), element).take(depth).collect();
        let frame = self.frame();
        if !matches!(frame.clause, Clause::Select | Clause::OrderBy | Clause::GroupBy) || frame.in_aggregate {
            bail!(
                Binding,
                "{} cannot contain UNNEST",
                if frame.in_aggregate { "an aggregate" } else { frame.clause.name() }
            );
        }
        if !types.is_empty() && value.columns().any(|id| frame.unnests.iter().any(|other| other.column == id))
        {
            bail!(Binding, "UNNEST cannot contain another; use recursive := true, or a subquery");
        }
        for (data_type, level) in types.iter().zip((0..types.len()).rev()) {
            let same = self
                .frame()
                .unnests
                .iter()
                .find(|known| known.level == level && known.list == value && !value.is_volatile());
            let column = same.map(|known| known.column).unwrap_or_else(|| {
                let column = self.ids.column();
                self.frame().unnests.push(Unnested { column, list: value, level });
                column
            });
            value = Expr::column(column, data_type.clone());
        }
        Ok((value, types.len()))
    }

    fn unnest_structs(
        &mut self,
        (name, value): Member,
        depth: usize,
        keeps_parents: bool,
        members: &mut Vec<Member>,
    ) -> Result<()> {
        let (DataType::Struct(fields), 1..) = (&value.data_type, depth) else {
            members.push((name, value));
            return Ok(());
        };
        for (field, position) in fields.iter().zip(1_i64..) {
            let own = if field.name.is_empty() { format!("element{position}") } else { field.name.clone() };
            let name = name
                .as_ref()
                .filter(|_| keeps_parents)
                .map_or(own.clone(), |parent| format!("{parent}.{own}"));
            let member = function(
                "struct_extract",
                vec![self.budget.copy(&value)?, Expr::literal(position, DataType::BigInt)],
            )?;
            self.unnest_structs((Some(name), member), depth - 1, keeps_parents, members)?;
        }
        Ok(())
    }

    /// Unnests before grouping, if a key needs it.
    pub(super) fn unnest_for_keys(&mut self, input: Plan, keys: &[Expr]) -> Result<Plan> {
        let mut needed: Vec<ColumnId> = keys.iter().flat_map(Expr::columns).collect();
        let waiting = &mut self.frame().unnests;
        for unnested in waiting.iter().rev() {
            if needed.contains(&unnested.column) {
                needed.extend(unnested.list.columns());
            }
        }
        let unnests: Vec<_> = waiting.extract_if(.., |unnested| needed.contains(&unnested.column)).collect();
        let frame = self.frame();
        if unnests
            .iter()
            .any(|unnested| frame.has_aggregate(&unnested.list) || frame.has_window(&unnested.list))
        {
            bail!(Binding, "GROUP BY cannot contain UNNEST of an aggregate or a window function");
        }
        self.attach_unnests(input, unnests)
    }

    pub(super) fn attach_unnests(&mut self, mut plan: Plan, mut unnests: Vec<Unnested>) -> Result<Plan> {
        if unnests.is_empty() {
            return Ok(plan);
        }
        plan =
            self.attach_subqueries(plan, &unnests.iter().map(|unnested| &unnested.list).collect::<Vec<_>>())?;
        let used = referenced_columns(&mut plan)?;
        if unnests.iter().any(|unnested| used.contains(&unnested.column)) {
            bail!(
                Binding,
                "the result of UNNEST cannot be used before the select list; put the UNNEST in FROM"
            );
        }
        while let Some(level) = unnests.iter().map(|unnested| unnested.level).max() {
            let lists = unnests.extract_if(.., |unnested| unnested.level == level);
            plan = plan.unnested(lists.map(|unnested| (unnested.column, unnested.list)).collect(), None);
        }
        Ok(plan)
    }
}
