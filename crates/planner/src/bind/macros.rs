//! Calls of macros. The arguments are bound where the call stands, and the body sees only the parameters.

use std::sync::Arc;

use dunlin_expr::Expr;
use dunlin_expr::table::TableName;
use dunlin_vector::{ErrorKind, Result, bail};
use sqlparser::ast;

use super::frame::Clause;
use super::from::name_parts;
use super::lambda::Local;
use super::scope::Scope;
use super::{Binder, Rows, single_row};
use crate::parse::macros::{Body, CreateMacro};
use crate::parse::place::without_place;
use crate::parse::{Placeholders, parse_macro};
use crate::plan::{Join, JoinKind, Plan};
use crate::statement::Statement;
use crate::table_statement::{NewObject, TableStatement};

/// DuckDB's macros over aggregates.
pub const BUILT_IN: [(&str, &str); 3] = [
    ("json_group_array", "(x) AS to_json(list(x))"),
    (
        "json_group_object",
        "(k, v) AS ('{' || string_agg(to_json(coalesce(k::VARCHAR, error('the key of a JSON object cannot be NULL'))) || ':' || coalesce(to_json(v), 'null'), ',') || '}')::JSON",
    ),
    ("json_group_structure", "(x) AS json_structure(to_json(list(x::JSON))) -> 0"),
];

type Arguments<'a> = Vec<(Option<&'a ast::Ident>, &'a ast::Expr)>;

enum Expanded {
    Value(Expr),
    Table(Rows),
}

impl<'a> Binder<'a> {
    pub(super) fn create_macro(&mut self, syntax: &CreateMacro) -> Result<Statement> {
        if !self.parameters.is_empty() {
            bail!(Binding, "a macro cannot have the parameters of a statement");
        }
        let name = TableName::of_new(&name_parts(&syntax.name)?, syntax.is_temporary)?;
        let object = NewObject::Macro(syntax.text.as_str().into());
        Ok(Statement::Table(Box::new(TableStatement::Create {
            name,
            on_existing: syntax.on_existing,
            object,
        })))
    }

    /// Within its own body, a macro's name means the function that it hides.
    pub(super) fn find_macro(&self, name: &[String]) -> Option<(Arc<TableName>, Arc<str>)> {
        let built_in = || {
            let (name, text) = BUILT_IN.iter().find(|(known, _)| name == [*known])?;
            Some((Arc::new(TableName::new("", name)), (*text).into()))
        };
        let is_function = || dunlin_expr::function::names().contains(&name[0].as_str());
        self.catalog
            .macro_named(name)
            .filter(|(name, _)| !self.views.contains(name) || !is_function())
            .or_else(built_in)
    }

    pub(super) fn value_macro(
        &mut self,
        (name, text): (Arc<TableName>, Arc<str>),
        arguments: Arguments<'a>,
    ) -> Result<Expr> {
        let arguments = self.macro_arguments(arguments)?;
        match self.expand_macro(&name, &text, arguments)? {
            Expanded::Value(value) => Ok(value),
            Expanded::Table(_) => {
                bail!(Binding, "the macro {} gives a table, so it belongs in FROM", name.name)
            }
        }
    }

    pub(super) fn table_macro(
        &mut self,
        (name, text): (Arc<TableName>, Arc<str>),
        arguments: Arguments<'a>,
    ) -> Result<Rows> {
        self.enter(Scope::default(), Clause::Other("a table function's arguments"));
        let arguments = self.macro_arguments(arguments)?;
        let has_subqueries = !self.frame().subqueries.is_empty();
        let left = self
            .attach_subqueries(single_row(), &arguments.iter().map(|(_, value)| value).collect::<Vec<_>>())?;
        let Expanded::Table(mut rows) = self.expand_macro(&name, &text, arguments)? else {
            bail!(Binding, "the macro {} gives a value, not a table", name.name);
        };
        self.leave();
        if has_subqueries {
            let (left, right) = (Box::new(left), Box::new(rows.plan));
            rows.plan =
                Plan::DependentJoin(Join { kind: JoinKind::Inner, left, right, conditions: Vec::new() });
        }
        Ok(rows)
    }

    fn macro_arguments(&mut self, arguments: Arguments<'a>) -> Result<Vec<(Option<&'a ast::Ident>, Expr)>> {
        arguments.into_iter().map(|(name, value)| Ok((name, self.expr(value)?))).collect()
    }

    fn expand_macro(
        &mut self,
        path: &Arc<TableName>,
        text: &str,
        mut arguments: Vec<(Option<&ast::Ident>, Expr)>,
    ) -> Result<Expanded> {
        let name = &path.name;
        if self.views.contains(path) {
            bail!(Binding, "the macro {name} is defined in terms of itself");
        }
        self.budget.expand()?;
        self.budget.enter_query()?;
        let (definitions, placeholders) = (parse_macro(text)?, Placeholders::default());
        let fits = |parameters: &[(_, Option<_>)]| {
            (parameters.iter().filter(|(_, default)| default.is_none()).count()..=parameters.len())
                .contains(&arguments.len())
        };
        let Some(definition) = definitions.iter().find(|definition| fits(&definition.parameters)) else {
            bail!(Binding, "the macro {name} does not take {} arguments", arguments.len());
        };
        let mut inner = Binder::new(self.catalog, &placeholders, Vec::new());
        (inner.ids, inner.budget) = (std::mem::take(&mut self.ids), std::mem::take(&mut self.budget));
        inner.views = [&self.views[..], std::slice::from_ref(path)].concat();
        // The frames go along, since an aggregate in the body belongs to the query around the call.
        inner.frames = std::mem::take(&mut self.frames);
        let locals: Vec<_> = inner.frames.iter_mut().map(|frame| std::mem::take(&mut frame.locals)).collect();
        let hidden = (std::mem::take(&mut inner.frame().scope), std::mem::take(&mut inner.frame().aliases));
        let expanded = (|| {
            for (parameter, default) in &definition.parameters {
                let is_its = |name: &Option<&ast::Ident>| {
                    name.is_none_or(|name| name.value.eq_ignore_ascii_case(&parameter.value))
                };
                let value = match (arguments.iter().position(|(name, _)| is_its(name)), default) {
                    (Some(index), _) => arguments.remove(index).1,
                    (None, Some(default)) => inner.expr(default)?,
                    (None, None) => bail!(Binding, "the parameter {} has no value", parameter.value),
                };
                inner.frame().locals.push(Local { name: parameter.value.clone(), value });
            }
            if let Some((Some(unknown), _)) = arguments.first() {
                bail!(Binding, "there is no parameter {} that lacks a value", unknown.value);
            }
            match &definition.body {
                Body::Value(value) => inner.expr(value).map(Expanded::Value),
                Body::Table(query) => inner.query(query).map(Expanded::Table),
            }
        })();
        inner.frames.truncate(locals.len());
        inner.frames.iter_mut().zip(locals).for_each(|(frame, locals)| frame.locals = locals);
        (self.ids, self.budget, self.frames) = (inner.ids, inner.budget, inner.frames);
        let frame = self.frame();
        (frame.scope, frame.aliases) = hidden;
        self.budget.leave_query();
        expanded.map_err(|error| match without_place(&error) {
            error if error.kind() == ErrorKind::Limit => error,
            error => error.within(format_args!("in macro {name}")),
        })
    }
}
