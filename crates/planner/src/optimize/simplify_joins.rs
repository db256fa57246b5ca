//! Replaces the joins of scalar subqueries with plainer ones, which filters can pass and which can be reordered.

use dunlin_vector::Result;

use super::properties::{has_exactly_one_row, matches_at_most_once};
use crate::plan::{JoinKind, Plan};
use crate::statement::Query;

pub fn run(query: &mut Query) -> Result<()> {
    query.plan.rewrite_top_down(&mut |node| {
        let Plan::Join(join) = node else { return };
        if join.kind == JoinKind::Single && matches_at_most_once(join) {
            join.kind = JoinKind::Left;
        }
        if join.kind == JoinKind::Left && join.conditions.is_empty() && has_exactly_one_row(&join.right) {
            join.kind = JoinKind::Inner;
        }
        // A subquery that is the same for all rows can be checked by itself, and then be ordered with the joins below.
        if join.kind == JoinKind::Single && join.conditions.is_empty() && is_join(&join.left) {
            let one_row = Plan::Values { columns: Vec::new(), rows: vec![Vec::new()] };
            *join.right = one_row.joined(JoinKind::Single, join.right.take(), Vec::new());
            join.kind = JoinKind::Inner;
        }
    });
    Ok(())
}

fn is_join(mut plan: &Plan) -> bool {
    while let Plan::Filter { input, .. } = plan {
        plan = input;
    }
    matches!(plan, Plan::Join(_))
}
