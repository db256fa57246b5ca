//! Operators and function calls. What a function takes and gives is `dunlin_expr`'s business; only the forms
//! that have plan or tree nodes of their own are known here.

use dunlin_expr::{Comparison, Expr, aggregate};
use dunlin_vector::{DataType, Error, Result, bail, error};
use sqlparser::ast;

use super::comparison::{compare, comparison_named};
use super::expression::{case, coalesce};
use super::suggest::with_suggestion;
use super::{Binder, literal};
use crate::parse::keywords::is_among;
use crate::parse::node::{Call, Form, as_subquery};
use crate::parse::place::unsupported;

/// Functions that are bound here, for suggestions.
const SPECIAL_FORMS: [&str; 5] = ["coalesce", "ifnull", "nullif", "if", "grouping"];

/// DuckDB's functions that need an operator which Dunlin lacks.
const OTHER_FORMS: &str = "nextval currval";

impl<'a> Binder<'a> {
    pub(super) fn operator(&mut self, name: &str, operands: &[&'a ast::Expr]) -> Result<Expr> {
        if let Some(quantified) = name.strip_suffix(" ANY").and_then(comparison_named) {
            return match as_subquery(operands[1]) {
                Some(query) => self.any_subquery(quantified, operands[0], query),
                None => self.any_of_list(quantified, operands[0], operands[1]),
            };
        }
        if let Some(comparison) = comparison_named(name) {
            return compare(comparison, self.operand(operands[0])?, self.operand(operands[1])?);
        }
        match (name, operands) {
            ("AND" | "OR", _) => {
                let mut terms = Vec::with_capacity(operands.len());
                for operand in operands {
                    terms.push(self.condition(operand)?);
                }
                Ok(if name == "AND" { Expr::and(terms) } else { Expr::or(terms) })
            }
            ("NOT", [operand]) => self.condition(operand).map(Expr::negated),
            ("IS NULL", [operand]) => self.expr(operand).map(Expr::is_null),
            ("IS NOT NULL", [operand]) => self.expr(operand).map(|operand| operand.is_null().negated()),
            ("BETWEEN", [operand, low, high]) => self.between(operand, low, high),
            ("IN", [operand, items @ ..]) => self.in_items(operand, items),
            ("NOT IN", [operand, items @ ..]) => self.in_items(operand, items).map(Expr::negated),
            ("IN LIST", [operand, list]) => self.in_list(operand, list),
            ("EXISTS", [query]) if let Some(query) = as_subquery(query) => self.exists(query),
            ("[]" | ".", [container, key]) => element(self.expr(container)?, self.expr(key)?),
            ("[]", _) => self.function("array_slice", operands),
            ("!~~" | "!~~*", _) => self.function(&name[1..], operands).map(Expr::negated),
            ("COLLATE", _) => Err(unsupported("COLLATE outside a comparison or ORDER BY")),
            ("ARRAY", [query]) if let Some(query) = as_subquery(query) => self.array_subquery(query),
            ("#", [position]) => {
                let entries: Vec<Expr> =
                    self.frame().scope.star(None).map(|entry| entry.value.clone()).collect();
                let index = super::order::ordinal(
                    position,
                    entries.len(),
                    super::frame::Clause::Other("the column"),
                )?;
                self.frame().references += 1;
                index
                    .map(|index| entries[index].clone())
                    .ok_or_else(|| error!(Binding, "# takes the number of a column"))
            }
            ("LAMBDA", _) => {
                bail!(Binding, "a lambda belongs in list_transform, list_filter, list_reduce or COLUMNS")
            }
            ("UNPACK", _) => bail!(Binding, "*COLUMNS belongs among the arguments of a function"),
            ("^", _) => self.function("**", operands),
            _ => self.function(name, operands),
        }
    }

    pub(super) fn call(&mut self, call: &Call<'a>) -> Result<Expr> {
        let (name, operands) = (call.name, call.operands());
        if let Some(found) = self.find_macro(&[name.to_owned()]).filter(|_| call.form != Form::Syntax) {
            refuse_modifiers(call)?;
            return self.value_macro(found, call.arguments().collect());
        }
        if is_among(name, super::unnest::FUNCTIONS) {
            return self.unnest_value(call);
        }
        let first_named = call.arguments().find_map(|(name, _)| name);
        if first_named.is_some() && !is_among(name, "struct_pack struct_insert struct_update") {
            return Err(unsupported(&format!("a named argument of {name}")));
        }
        if let Some(window) = call.window {
            return self.window_call(call, window);
        } else if dunlin_expr::window::find(name).is_some() {
            bail!(Binding, "{name} is a window function, and needs OVER");
        } else if call.ignores_nulls.is_some() {
            return Err(super::window::misplaced_null_treatment());
        }
        if name == "count_star" || aggregate::exists(name) {
            return self.aggregate(call);
        }
        refuse_modifiers(call).map_err(|error| {
            let is_known = dunlin_expr::function::names().contains(&name) || SPECIAL_FORMS.contains(&name);
            if is_known { error } else { unknown_function(name) }
        })?;
        match (name, &operands[..]) {
            ("coalesce", [_, ..]) | ("ifnull", [_, _]) => self.unified(&operands).map(coalesce),
            ("if", [condition, results @ ..]) if results.len() == 2 => {
                Ok(case(vec![self.condition(condition)?], self.unified(results)?))
            }
            ("nullif", [value, other]) => self.null_if(value, other),
            ("grouping" | "grouping_id", [_, ..]) => self.grouping(&operands, call.span),
            ("not_like_escape" | "not_ilike_escape", _) => {
                self.function(&name["not_".len()..], &operands).map(Expr::negated)
            }
            ("columns", _) if call.form == Form::Syntax => self.current_column(call),
            ("struct_insert" | "struct_update", [_, _, ..]) => self.changed_struct(call),
            ("current_setting" | "getvariable", [key]) => self.setting(key, name == "getvariable"),
            ("age", [start]) => {
                function(name, vec![self.function_with_clock("today", Vec::new())?, self.expr(start)?])
            }
            ("ago", [span]) => function(
                "-",
                vec![
                    self.function_with_clock("now", Vec::new())?,
                    dunlin_expr::coercion::cast(self.expr(span)?, &DataType::Interval, false)?,
                ],
            ),
            ("try", [operand]) => self.attempt(operand),
            _ if let Some(kind) = super::lambda::kind_of(name) => self.list_function(name, kind, &operands),
            (
                "from_json" | "json_transform" | "from_json_strict" | "json_transform_strict",
                [document, structure],
            ) => {
                let target = super::data_type::structure_type(
                    self.constant_value(structure, "a JSON structure")?.value.as_bytes().unwrap_or_default(),
                )?;
                function(name, vec![self.expr(document)?, literal::null(target)])
            }
            ("struct_pack", _) => self.struct_pack(call),
            _ if SPECIAL_FORMS.contains(&name) => {
                bail!(Binding, "{name} was given the wrong number of arguments")
            }
            _ => self.function(name, &operands),
        }
    }

    fn function(&mut self, name: &str, operands: &[&'a ast::Expr]) -> Result<Expr> {
        let arguments = self.exprs(operands)?;
        let call = self.function_with_clock(name, arguments)?;
        if call.arguments.len() == operands.len() {
            self.check_all_exact(operands, &call.arguments)?;
        }
        Ok(call)
    }

    pub(super) fn function_with_clock(&self, name: &str, arguments: Vec<Expr>) -> Result<Expr> {
        let Some(now) = self.catalog.now_micros() else { return function(name, arguments) };
        dunlin_expr::function::bind_at(name, arguments, now)?.ok_or_else(|| unknown_function(name))
    }

    fn null_if(&mut self, value: &'a ast::Expr, other: &'a ast::Expr) -> Result<Expr> {
        let value = self.expr(value).and_then(|value| self.computed_once(value))?;
        let is_equal = compare(Comparison::Equal, self.budget.copy(&value)?.into(), self.operand(other)?)?;
        Ok(case(vec![is_equal], vec![literal::null(value.data_type.clone()), value]))
    }

    fn setting(&mut self, name: &'a ast::Expr, is_variable: bool) -> Result<Expr> {
        let name = self
            .constant_value(name, "the name of a setting")?
            .value
            .as_text()
            .unwrap_or_default()
            .to_ascii_lowercase();
        match self
            .catalog
            .setting(&[if is_variable { crate::catalog::VARIABLE_PREFIX } else { "" }, &name].concat())
        {
            Some(found) => Ok(Expr::literal(found.value, found.data_type)),
            None if is_variable => Ok(literal::null(DataType::Null)),
            None => bail!(Binding, "unknown setting \"{name}\""),
        }
    }

    fn changed_struct(&mut self, call: &Call<'a>) -> Result<Expr> {
        let original = self.expr(call.operands()[0])?;
        let mut fields = dunlin_expr::function::struct_members(&original)?;
        for _ in &fields {
            self.budget.copy(&original)?;
        }
        for (name, value) in call.arguments().skip(1) {
            let Some(name) = name.or_else(|| column_identifier(value)) else {
                bail!(Binding, "each new field needs a name, as in {}(s, name := value)", call.name)
            };
            let field = (name.value.clone(), self.expr(value)?);
            match fields
                .iter_mut()
                .find(|(known, _)| call.name == "struct_update" && known.eq_ignore_ascii_case(&name.value))
            {
                Some(known) => *known = field,
                None => fields.push(field),
            }
        }
        dunlin_expr::function::struct_pack(fields)
    }

    fn struct_pack(&mut self, call: &Call<'a>) -> Result<Expr> {
        let mut fields = Vec::new();
        for (name, value) in call.arguments() {
            if let Some(unpacked) = Call::of(value).filter(|call| call.name == "UNPACK") {
                for (column, value) in self.expanded_values(unpacked.operands()[0])? {
                    fields.push((column.map(|column| column.name).unwrap_or_default(), value));
                }
                continue;
            }
            let Some(name) = name.or_else(|| column_identifier(value)) else {
                bail!(Binding, "each field of a struct needs a name, as in struct_pack(name := value)");
            };
            fields.push((name.value.clone(), self.expr(value)?));
        }
        dunlin_expr::function::struct_pack(fields)
    }
}

/// For a call that is neither an aggregate nor a window function.
pub fn refuse_modifiers(call: &Call) -> Result<()> {
    if call.distinct || call.filter.is_some() || !call.order_by.is_empty() {
        bail!(Binding, "DISTINCT, FILTER and ORDER BY are for aggregates, and {} is not one", call.name);
    } else if call.window.is_some() {
        return Err(unsupported(&format!("OVER after {}", call.name)));
    }
    call.ignores_nulls.map_or(Ok(()), |_| Err(super::window::misplaced_null_treatment()))
}

/// The last part of a plain or qualified name.
pub fn column_identifier(syntax: &ast::Expr) -> Option<&ast::Ident> {
    match syntax {
        ast::Expr::Identifier(name) => Some(name),
        ast::Expr::CompoundIdentifier(parts) => parts.last(),
        _ => None,
    }
}

pub fn function(name: &str, arguments: Vec<Expr>) -> Result<Expr> {
    dunlin_expr::function::bind(name, arguments)?.ok_or_else(|| unknown_function(name))
}

pub fn unknown_function(name: &str) -> Error {
    if !name.starts_with(|first: char| first.is_alphanumeric() || first == '_') {
        return unsupported(&format!("the operator {name}"));
    }
    if is_among(name, OTHER_FORMS) {
        return unsupported(&format!("the function {name}"));
    }
    let names = [
        dunlin_expr::function::names(),
        aggregate::names(),
        dunlin_expr::window::FUNCTIONS.iter().map(|entry| entry.name).collect(),
        SPECIAL_FORMS.to_vec(),
        super::unnest::FUNCTIONS.split(' ').collect(),
        super::lambda::FUNCTIONS.iter().flat_map(|(names, _)| names.split(' ')).collect(),
    ]
    .concat();
    with_suggestion(error!(Binding, "function \"{name}\" does not exist"), name, &names)
}

/// `container.name`
pub fn field(container: Expr, name: &str) -> Result<Expr> {
    element(container, literal::text(name))
}

/// `container[key]`
fn element(container: Expr, key: Expr) -> Result<Expr> {
    let name = match container.data_type {
        DataType::Struct(_) => "struct_extract",
        DataType::Map(_) => "map_extract_value",
        DataType::Json => "->",
        _ => "array_extract",
    };
    function(name, vec![container, key])
}
