//! Window functions. Like an aggregate, each leaves a column behind and waits in the frame for its plan node.

use dunlin_expr::window::{self, Bound, Exclusion, Frame, Function, Unit, WindowCall};
use dunlin_expr::{ColumnId, Expr, aggregate, coercion};
use dunlin_vector::{DataType, Result, bail, error};
use sqlparser::ast::{self, NamedWindowDefinition, WindowFrameBound, WindowFrameUnits};

use super::Binder;
use super::budget::check_plan_height;
use super::call::{function, unknown_function};
use super::frame::Clause;
use super::suggest::with_suggestion;
use crate::parse::node::Call;
use crate::parse::place::{At, unsupported};
use crate::parse::window::Window;
use crate::plan::{self, Plan, SortKey};

/// A call, and how its rows are partitioned and sorted.
#[derive(PartialEq)]
pub struct Waiting {
    call: WindowCall,
    partition: Vec<Expr>,
    keys: Vec<SortKey>,
}

impl Waiting {
    pub fn expressions_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let keys = self.keys.iter_mut().map(|key| &mut key.expr);
        self.call.expressions_mut().into_iter().chain(&mut self.partition).chain(keys)
    }

    /// Whether any order of a partition's rows gives the same result.
    fn takes_any_order(&self) -> bool {
        self.call.frame.is_whole()
            && matches!(&self.call.function, Function::Aggregate(call) if !call.depends_on_order())
    }
}

impl<'a> Binder<'a> {
    pub(super) fn window_call(&mut self, call: &Call<'a>, window: Window<'a>) -> Result<Expr> {
        let clause = self.frame().clause;
        if !matches!(clause, Clause::Select | Clause::Qualify | Clause::OrderBy) {
            let error = error!(Binding, "{} cannot contain a window function", clause.name());
            return Err(error.with_hint("QUALIFY filters by window functions."));
        }
        let mut bound = self.windowed_function(call)?;
        let window = self.complete_window(window, self.named_windows.len())?;
        let partition = self.exprs(&window.partition.iter().collect::<Vec<_>>())?;
        let keys = self.sort_keys(window.order_by)?;
        let frame = self.window_frame(&window, &keys)?;
        if bound.uses_frame() {
            bound.frame = frame;
        }
        let (data_type, mut waiting) = (bound.data_type.clone(), Waiting { call: bound, partition, keys });
        let mut unnested = self.frame().unnests.iter().map(|it| it.column);
        if unnested.any(|id| waiting.expressions_mut().any(|expr| expr.columns().any(|used| used == id))) {
            bail!(Binding, "a window function cannot use UNNEST; use a subquery");
        }
        let is_volatile = waiting.expressions_mut().any(|expr| expr.is_volatile());
        let known =
            self.frame().windows.iter().find(|(_, other)| !is_volatile && *other == waiting).map(|it| it.0);
        let id = known.unwrap_or_else(|| self.ids.column());
        if known.is_none() {
            self.frame().windows.push((id, waiting));
            self.frame().window_columns.insert(id);
        }
        Ok(Expr::column(id, data_type))
    }

    fn windowed_function(&mut self, call: &Call<'a>) -> Result<WindowCall> {
        let is_plain = !call.distinct && call.filter.is_none() && call.order_by.is_empty();
        let name = match call.name {
            "first" | "first_value" => {
                if is_plain {
                    "first_value"
                } else {
                    "first"
                }
            }
            "last" | "last_value" => {
                if is_plain {
                    "last_value"
                } else {
                    "last"
                }
            }
            other => other,
        };
        let mut bound = match window::find(name) {
            Some(_) if !call.order_by.is_empty() => {
                return Err(unsupported(&format!("ORDER BY within {name}")));
            }
            Some(_) if !is_plain => {
                bail!(Binding, "DISTINCT and FILTER are for aggregates, and {name} is not one")
            }
            Some(entry) => entry.bind(self.exprs(&call.operands())?)?,
            None if aggregate::exists(name) => {
                let mut bound = self.aggregate_call(name, call)?;
                if call.ignores_nulls == Some(true) && matches!(name, "first" | "last") {
                    let has_value = self.budget.copy(&bound.arguments[0])?.is_null().negated();
                    bound.filter = Some(Expr::and(bound.filter.into_iter().chain([has_value])));
                    return Ok(WindowCall::aggregate(bound));
                }
                WindowCall::aggregate(bound)
            }
            None if dunlin_expr::function::names().contains(&name) => {
                bail!(Binding, "OVER is for aggregates and window functions, and {name} is neither")
            }
            None => return Err(unknown_function(name)),
        };
        if call.ignores_nulls.is_some() && !bound.can_ignore_nulls() {
            return Err(misplaced_null_treatment());
        }
        bound.ignores_nulls = call.ignores_nulls == Some(true);
        Ok(bound)
    }

    /// Fills in what a window takes from the one that it names, which must be among the first `visible`.
    fn complete_window(&self, mut window: Window<'a>, mut visible: usize) -> Result<Window<'a>> {
        while let Some(name) = window.base {
            let earlier = &self.named_windows[..visible];
            let Some(index) = earlier.iter().position(|it| it.0.value.eq_ignore_ascii_case(&name.value))
            else {
                let names: Vec<&String> = earlier.iter().map(|definition| &definition.0.value).collect();
                let error = error!(Binding, "window \"{}\" does not exist", name.value).at_token(name.span);
                return Err(with_suggestion(error, &name.value, &names));
            };
            let base =
                Window::defined_by(&earlier[index]).ok_or_else(|| unsupported("this kind of window"))?;
            let clashes = [
                (!window.partition.is_empty() && !base.partition.is_empty(), "PARTITION BY"),
                (!window.order_by.is_empty() && !base.order_by.is_empty(), "ORDER BY"),
                (window.frame.is_some() && base.frame.is_some(), "a frame"),
            ];
            if let Some((_, clause)) = clashes.iter().find(|(clashes, _)| *clashes) {
                return Err(
                    error!(Binding, "window \"{}\" already has {clause}", name.value).at_token(name.span)
                );
            }
            let framed = if window.frame.is_some() { window } else { base };
            window = Window {
                base: base.base,
                partition: if window.partition.is_empty() { base.partition } else { window.partition },
                order_by: if window.order_by.is_empty() { base.order_by } else { window.order_by },
                ..framed
            };
            visible = index;
        }
        Ok(window)
    }

    fn window_frame(&mut self, window: &Window<'a>, keys: &[SortKey]) -> Result<Frame<Expr>> {
        use WindowFrameBound::*;
        let (unit, start, end) = match window.frame {
            None => (Unit::Range, &Preceding(None), &CurrentRow),
            Some(ast::WindowFrame { units, start_bound, end_bound }) => {
                let unit = match units {
                    WindowFrameUnits::Rows => Unit::Rows,
                    WindowFrameUnits::Range => Unit::Range,
                    WindowFrameUnits::Groups => Unit::Groups,
                };
                (unit, start_bound, end_bound.as_ref().unwrap_or(&CurrentRow))
            }
        };
        if matches!(
            (start, end),
            (Following(None), _)
                | (_, Preceding(None))
                | (CurrentRow, Preceding(_))
                | (Following(_), Preceding(_) | CurrentRow)
        ) {
            bail!(Syntax, "syntax error: a window's frame cannot end before it starts");
        }
        let exclusion = match window.exclusion {
            "EXCLUDE CURRENT ROW" => Exclusion::CurrentRow,
            "EXCLUDE GROUP" => Exclusion::Group,
            "EXCLUDE TIES" => Exclusion::Ties,
            _ => Exclusion::NoOthers,
        };
        Ok(Frame {
            unit,
            start: self.frame_bound(start, unit, keys)?,
            end: self.frame_bound(end, unit, keys)?,
            exclusion,
        })
    }

    fn frame_bound(
        &mut self,
        bound: &'a WindowFrameBound,
        unit: Unit,
        keys: &[SortKey],
    ) -> Result<Bound<Expr>> {
        let (offset, follows) = match bound {
            // With no ORDER BY, all rows are peers.
            WindowFrameBound::CurrentRow if keys.is_empty() && unit != Unit::Rows => {
                return Ok(Bound::Unbounded);
            }
            WindowFrameBound::CurrentRow => return Ok(Bound::CurrentRow),
            WindowFrameBound::Preceding(None) | WindowFrameBound::Following(None) => {
                return Ok(Bound::Unbounded);
            }
            WindowFrameBound::Preceding(Some(offset)) => (&**offset, false),
            WindowFrameBound::Following(Some(offset)) => (&**offset, true),
        };
        if unit != Unit::Range {
            self.check_exact(offset, &DataType::BigInt)?;
            let distance = coercion::cast(self.expr(offset)?, &DataType::BigInt, false)?;
            return Ok(Bound::Offset { distance, follows });
        }
        let [SortKey { expr: key, descending, .. }] = keys else {
            bail!(Binding, "RANGE with an offset needs exactly one key in ORDER BY");
        };
        if key.is_volatile() {
            return Err(unsupported("RANGE with an offset from a key that is drawn at random"));
        }
        let (mut key, mut offset) = (self.budget.copy(key)?, self.expr(offset)?);
        if key.data_type.is_integer() && offset.data_type.is_integer() {
            // A limit may lie outside the key's type.
            key = key.cast(&DataType::HugeInt);
        } else if offset.data_type == DataType::Varchar && !key.data_type.is_numeric() {
            offset = coercion::cast(offset, &DataType::Interval, false)?;
        }
        let limit = function(if follows == *descending { "-" } else { "+" }, vec![key.clone(), offset])?;
        let Ok([key, limit]) = <[Expr; 2]>::try_from(coercion::unify(vec![key, limit])?) else {
            unreachable!("each is cast")
        };
        if key.data_type.is_nested() || key.data_type.physical() == dunlin_vector::Physical::String {
            bail!(Binding, "RANGE with an offset needs a number or a time in ORDER BY");
        }
        Ok(Bound::Value { key, limit, follows })
    }

    /// Computes the frame's window functions over `input`. Those that can share a sort share a node.
    pub(super) fn place_windows(
        &mut self,
        input: Plan,
        mut windows: Vec<(ColumnId, Waiting)>,
    ) -> Result<Plan> {
        if windows.is_empty() {
            return Ok(input);
        }
        let exprs: Vec<&Expr> =
            windows.iter_mut().flat_map(|(_, it)| it.expressions_mut()).map(|it| &*it).collect();
        let plan = self.attach_subqueries(input, &exprs)?;
        self.frame().window_columns.clear();

        let mut nodes: Vec<plan::Window> = Vec::new();
        let (flexible, ordered): (Vec<_>, Vec<_>) =
            windows.into_iter().partition(|(_, it)| it.takes_any_order());
        for (id, waiting) in ordered.into_iter().chain(flexible) {
            let takes_any_order = waiting.takes_any_order();
            let Waiting { call, partition, keys } = waiting;
            let fits = |node: &&mut plan::Window| {
                node.partition.iter().all(|key| partition.contains(key))
                    && partition.iter().all(|key| node.partition.contains(key))
                    && (takes_any_order || node.keys == keys)
            };
            match nodes.iter_mut().find(fits) {
                Some(node) => node.calls.push((id, call)),
                None => {
                    let keys = if takes_any_order { Vec::new() } else { keys };
                    nodes.push(plan::Window {
                        input: Box::new(super::single_row()),
                        partition,
                        keys,
                        calls: vec![(id, call)],
                    });
                    check_plan_height(nodes.len())?;
                }
            }
        }
        // One with no keys numbers the rows as they come, so it goes before any sort.
        nodes.sort_by_key(|node| !node.partition.is_empty() || !node.keys.is_empty());
        Ok(nodes
            .into_iter()
            .fold(plan, |input, node| Plan::Window(plan::Window { input: Box::new(input), ..node })))
    }
}

pub fn check_window_names(definitions: &[NamedWindowDefinition]) -> Result<()> {
    let mut names = hashbrown::HashSet::new();
    match definitions.iter().find(|definition| !names.insert(definition.0.value.to_ascii_lowercase())) {
        Some(NamedWindowDefinition(name, _)) => {
            Err(error!(Binding, "WINDOW defines \"{}\" twice", name.value).at_token(name.span))
        }
        None => Ok(()),
    }
}

pub fn misplaced_null_treatment() -> dunlin_vector::Error {
    error!(Binding, "IGNORE NULLS and RESPECT NULLS are for lag, lead, first_value, last_value and nth_value")
}
