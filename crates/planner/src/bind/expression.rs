//! Expressions: the dispatch on their syntax, and the forms that are neither calls nor comparisons.

use dunlin_expr::program::evaluate;
use dunlin_expr::{Comparison, Expr, Operator, coercion};
use dunlin_vector::{DataType, Result, TypedValue, error};
use sqlparser::ast::{self, CaseWhen, CastKind};

use super::data_type::bind_type;
use super::frame::Clause;
use super::parameter::to_literal;
use super::scope::Scope;
use super::{Binder, literal};
use crate::parse::node::{Call, Form, as_subquery, place_of};
use crate::parse::place::{At, unsupported};

impl<'a> Binder<'a> {
    /// Binds an expression in the current frame. Its aggregates and subqueries wait there.
    pub(super) fn expr(&mut self, syntax: &'a ast::Expr) -> Result<Expr> {
        self.budget.enter_expression()?;
        let bound = match syntax {
            ast::Expr::Identifier(name) => self.name(std::slice::from_ref(name)),
            ast::Expr::CompoundIdentifier(parts) => self.name(parts),
            ast::Expr::Value(value) => self.value(syntax, &value.value),
            ast::Expr::Cast { kind, expr, data_type, format: None } => self.cast(expr, data_type, kind),
            ast::Expr::Case { operand, conditions, else_result, case_token: _, end_token: _ } => {
                self.case(operand.as_deref(), conditions, else_result.as_deref())
            }
            _ => match (Call::of(syntax), as_subquery(syntax)) {
                (Some(call), _) if call.form == Form::Operator => self.operator(call.name, &call.operands()),
                (Some(call), _) => self.call(&call),
                (_, Some(query)) => self.scalar_subquery(query),
                _ => Err(unsupported("this kind of expression")),
            },
        };
        self.budget.leave_expression(bound).map_err(|error| error.at_token(place_of(syntax)))
    }

    pub(super) fn exprs(&mut self, syntax: &[&'a ast::Expr]) -> Result<Vec<Expr>> {
        let mut bound = Vec::with_capacity(syntax.len());
        for syntax in syntax {
            match Call::of(syntax).filter(|call| call.name == "UNPACK") {
                Some(call) => {
                    for operand in call.operands() {
                        bound.extend(self.expanded_values(operand)?.into_iter().map(|(_, value)| value));
                    }
                }
                None => bound.push(self.expr(syntax)?),
            }
        }
        // A `Date` parameter is an instant among instants, which differs from its UTC reading in another zone.
        if bound.len() == syntax.len() && bound.iter().any(|value| value.data_type == DataType::TimestampTz) {
            for (value, syntax) in bound.iter_mut().zip(syntax) {
                if let Some(given) =
                    self.parameter(syntax).filter(|given| given.data_type == DataType::TimestampTz)
                {
                    *value = to_literal(given, Some(&given.data_type));
                }
            }
        }
        Ok(bound)
    }

    /// Binds an expression that will meet a value of type `other`.
    pub(super) fn expr_beside(&mut self, syntax: &'a ast::Expr, other: &DataType) -> Result<Expr> {
        self.parameter(syntax).map_or_else(|| self.expr(syntax), |given| Ok(to_literal(given, Some(other))))
    }

    pub(super) fn condition(&mut self, syntax: &'a ast::Expr) -> Result<Expr> {
        let value = self.expr(syntax)?;
        coercion::cast(value, &DataType::Boolean, false).map_err(|error| error.at_token(place_of(syntax)))
    }

    /// Binds an expression that can be evaluated now, in the place that `clause` names.
    pub(super) fn constant(&mut self, syntax: &'a ast::Expr, clause: &'static str) -> Result<Expr> {
        self.enter(Scope::default(), Clause::Other(clause));
        let bound = self.expr(syntax)?;
        self.leave();
        if bound.columns().next().is_some() {
            return Err(unsupported(&format!("a column or subquery in {clause}")).at_token(place_of(syntax)));
        }
        Ok(bound)
    }

    pub(super) fn constant_value(
        &mut self,
        syntax: &'a ast::Expr,
        clause: &'static str,
    ) -> Result<TypedValue> {
        let bound = self.constant(syntax, clause)?;
        Ok(TypedValue::new(evaluate(&bound).at_token(place_of(syntax))?, bound.data_type))
    }

    fn value(&self, syntax: &ast::Expr, value: &ast::Value) -> Result<Expr> {
        match value {
            ast::Value::Number(digits, _) => literal::number(digits),
            ast::Value::SingleQuotedString(text) => Ok(literal::text(text)),
            ast::Value::Boolean(truth) => Ok(Expr::boolean(*truth)),
            ast::Value::Null => Ok(literal::null(DataType::Null)),
            _ => (self.parameter(syntax).map(|given| to_literal(given, None)))
                .ok_or_else(|| error!(Binding, "a parameter cannot be used here")),
        }
    }

    fn cast(&mut self, operand: &'a ast::Expr, target: &ast::DataType, kind: &CastKind) -> Result<Expr> {
        let target = bind_type(target, Some(self.catalog))?;
        let operand = self.expr_beside(operand, &target)?;
        // The parser spells TRUE and FALSE as these casts, for the sake of their column names.
        match operand.as_literal().and_then(|value| value.as_text()) {
            Some(truth @ ("t" | "f")) if target == DataType::Boolean => Ok(Expr::boolean(truth == "t")),
            _ if *kind == CastKind::TryCast && !dunlin_expr::cast::exists(&operand.data_type, &target) => {
                // The operand stays, as it may be what makes this an aggregate or a key.
                Ok(case(vec![operand.is_null()], vec![literal::null(target)]))
            }
            _ => coercion::cast(operand, &target, *kind == CastKind::TryCast),
        }
    }

    fn case(
        &mut self,
        operand: Option<&'a ast::Expr>,
        branches: &'a [CaseWhen],
        otherwise: Option<&'a ast::Expr>,
    ) -> Result<Expr> {
        let operand = operand
            .map(|syntax| self.operand(syntax).and_then(|operand| self.repeatable(operand)))
            .transpose()?;
        let mut conditions = Vec::new();
        for CaseWhen { condition, result: _ } in branches {
            conditions.push(match &operand {
                Some(operand) => self.compare_again(Comparison::Equal, operand, condition)?,
                None => self.condition(condition)?,
            });
        }
        let results: Vec<_> = branches.iter().map(|branch| &branch.result).chain(otherwise).collect();
        Ok(case(conditions, self.unified(&results)?))
    }

    /// Binds expressions and casts them to their common type.
    pub(super) fn unified(&mut self, syntax: &[&'a ast::Expr]) -> Result<Vec<Expr>> {
        let unified = coercion::unify(self.exprs(syntax)?)?;
        self.check_all_exact(syntax, &unified)?;
        Ok(unified)
    }

    pub(super) fn check_all_exact(&self, syntax: &[&ast::Expr], coerced: &[Expr]) -> Result<()> {
        syntax
            .iter()
            .zip(coerced)
            .try_for_each(|(syntax, coerced)| self.check_exact(syntax, &coerced.data_type))
    }
}

/// A CASE from its conditions and their results, all of one type. One result more is the ELSE.
pub fn case(conditions: Vec<Expr>, results: Vec<Expr>) -> Expr {
    let data_type = results[0].data_type.clone();
    let mut results = results.into_iter();
    let mut arguments: Vec<_> =
        conditions.into_iter().zip(&mut results).flat_map(<[Expr; 2]>::from).collect();
    arguments.push(results.next().unwrap_or_else(|| literal::null(data_type.clone())));
    Expr::new(Operator::Case, arguments, data_type)
}

/// The first that is not NULL, of values of one type.
pub fn coalesce(values: Vec<Expr>) -> Expr {
    let data_type = values[0].data_type.clone();
    Expr::new(Operator::Coalesce, values, data_type)
}

pub fn is_constant(expr: &Expr) -> bool {
    expr.as_literal().is_some() || expr.columns().next().is_none() && !expr.is_volatile()
}
