//! Window functions.
//!
//! The sort hands over morsels of whole partitions, so each worker computes its own with no further exchange,
//! and a sort that spills needs only one such run in memory for each worker. A run's functions are prepared
//! once, and then evaluated batch by batch as the next operator reads.

mod frame;
mod functions;
mod layout;
mod leaders;

use std::ops::Range;
use std::sync::Arc;

use dunlin_expr::io::BoxFuture;
use dunlin_expr::pace::STRETCH_ROWS;
use dunlin_expr::source::{self, Morsel, Opening, Scan};
use dunlin_expr::window::{Frame, WindowCall};
use dunlin_vector::{Array, Batch, Data, Reservation, Result, Vector, View};

use self::functions::Evaluator;
use self::layout::Layout;
pub use self::leaders::MAX_LEADERS;
use super::collect::concat_in_turns;
use super::sort::Sort;
use crate::Context;
use crate::pipeline::{Describe, Origin, Sink, Started, Writer};
use crate::report::{Fact, Node};
use crate::scheduler::{checkpoint, end_turn};

/// Computing a function for a row costs about as much as passing it through this many simple operators.
const CALL_COST: usize = 4;
/// A longer run is read in parts, which must then be joined.
const READ_STRETCHES: usize = 4;

/// Gives the sort's columns, and then one for each call.
#[derive(Clone)]
pub struct Window {
    /// By the partition's keys, and then by those of ORDER BY.
    pub sort: Arc<Sort>,
    pub partition_keys: usize,
    pub calls: Arc<[CallPlan]>,
    /// Set if rows are dropped further on unless fewer than this many come strictly before them.
    pub leaders: Option<usize>,
}

pub struct CallPlan {
    pub call: WindowCall,
    /// The arguments, and then an aggregate's filter.
    pub operands: Vec<Operand>,
    pub frame: Frame<Operand>,
}

#[derive(Clone)]
pub enum Operand {
    Column(usize),
    /// One row.
    Constant(Arc<Array>),
}

impl Operand {
    fn of(&self, run: &Batch) -> Vector {
        match self {
            Self::Column(column) => run.columns[*column].clone(),
            Self::Constant(value) => Vector::Constant { value: value.clone(), len: run.len },
        }
    }
}

impl Describe for Window {
    fn describe(&self) -> Node {
        Node::new("Window")
            .with("partition_keys", self.partition_keys)
            .with("order_keys", self.sort.keys.len() - self.partition_keys)
            .with("functions", Fact::list(self.calls.iter().map(|plan| plan.call.name())))
            .with_some("first_rows", self.leaders)
            .reading(self)
            .in_parallel("gather")
    }
}

impl Sink for Window {
    fn writer(self: Arc<Self>, context: &Context) -> Box<dyn Writer> {
        let writer = self.sort.clone().writer(context);
        match self.leaders {
            Some(count) => leaders::writer(&self, count, writer, context),
            None => writer,
        }
    }
}

impl Origin for Window {
    fn start<'a>(&'a self, context: &'a Context) -> BoxFuture<'a, Result<Started>> {
        Box::pin(async move {
            let sorted = self.sort.start(context).await?;
            let scan = Arc::new(Runs { sorted: sorted.scan, window: self.clone(), context: context.clone() });
            let cost_per_row = sorted.cost_per_row + (CALL_COST * self.calls.len()) as f64;
            Ok(Started { scan, cost_per_row, ..sorted })
        })
    }
}

struct Runs {
    sorted: Arc<dyn Scan>,
    window: Window,
    context: Context,
}

impl Runs {
    /// All of a morsel's rows as one batch, and the memory that it takes.
    async fn read(&self, mut morsel: Box<dyn Morsel>) -> Result<(Batch, Reservation)> {
        let (pool, mut parts) = (&self.context.pool, Vec::new());
        let mut memory = Reservation::new(pool);
        while let Some(source::Window { rows, .. }) = morsel.advance(READ_STRETCHES * STRETCH_ROWS)? {
            let mut columns = Vec::new();
            for column in 0..self.window.sort.types.len() {
                let column = morsel.read(column, None)?;
                memory.resize(memory.bytes().saturating_add(own_bytes(&column)))?;
                columns.push(column);
                if rows > self.context.morsel_rows() { end_turn().await } else { checkpoint().await }
            }
            parts.push(Batch::new(columns, rows));
        }
        Ok(match parts.len() {
            0 | 1 => (parts.pop().unwrap_or_default(), memory),
            _ => (concat_in_turns(parts, &self.context).await?, Reservation::new(pool)),
        })
    }

    async fn prepare(&self, sorted: Box<dyn Morsel>) -> Result<Run> {
        let (rows, memory) = self.read(sorted).await?;
        let Window { sort, partition_keys, calls, .. } = &self.window;
        let (partition, order) = sort.keys.split_at(*partition_keys);
        let needs_peers = calls.iter().any(functions::needs_peers);
        let layout =
            Layout::new(&rows, partition, if needs_peers { order } else { &[] }, &self.context).await?;
        let mut evaluators = Vec::new();
        for plan in calls.iter().filter(|_| rows.len > 0) {
            evaluators.push(Evaluator::new(plan, &rows, order.first(), &self.context.pool).await?);
            checkpoint().await;
        }
        Ok(Run { rows, layout, evaluators, current: 0..0, places: None, is_waiting: false, _memory: memory })
    }
}

/// What a gather allocates: neither the bytes of strings nor the elements of lists, which it shares.
fn own_bytes(column: &Vector) -> usize {
    match column {
        Vector::Constant { .. } => 0,
        Vector::Dictionary { codes, .. } => codes.len() * codes.width().bytes(),
        Vector::Flat(array) => match &array.data {
            Data::Integer(_) | Data::Float(_) => array.byte_size(),
            Data::Struct(members) => {
                members.iter().map(|member| own_bytes(&member.clone().into())).fold(0, usize::saturating_add)
            }
            _ => array.len().saturating_mul(size_of::<View>()),
        },
    }
}

impl Scan for Runs {
    fn morsel_count(&self) -> Option<usize> {
        self.sorted.morsel_count()
    }

    fn open(self: Arc<Self>, morsel: usize) -> Opening {
        let sorted = self.sorted.clone().open(morsel);
        Box::pin(async move {
            let Some(sorted) = sorted.await? else { return Ok(None) };
            Ok(Some(Box::new(self.prepare(sorted).await?) as _))
        })
    }
}

/// Whole partitions, sorted.
struct Run {
    rows: Batch,
    layout: Layout,
    evaluators: Vec<Evaluator>,
    current: Range<usize>,
    /// Those of the current rows, if there are any.
    places: Option<layout::Places>,
    /// Whether an aggregate has more to do for the current rows.
    is_waiting: bool,
    _memory: Reservation,
}

impl Morsel for Run {
    fn advance(&mut self, max_rows: usize) -> Result<Option<source::Window>> {
        if !self.is_waiting {
            self.current = self.current.end..self.rows.len.min(self.current.end + max_rows);
            self.places = (!self.current.is_empty()).then(|| self.layout.places(self.current.clone()));
        }
        let Some(places) = &self.places else { return Ok(None) };
        // A long frame takes several calls, and a window of no rows lets the worker pause between them.
        for evaluator in &mut self.evaluators {
            self.is_waiting = !evaluator.prepare(places, &self.layout)?;
            if self.is_waiting {
                return Ok(Some(source::Window::full(0)));
            }
        }
        Ok(Some(source::Window::full(self.current.len())))
    }

    fn read(&mut self, column: usize, selection: Option<&[u32]>) -> Result<Vector> {
        let values = match column.checked_sub(self.rows.columns.len()) {
            None => self.rows.columns[column].slice(self.current.clone()),
            Some(call) => {
                let places = self.places.as_ref().expect("there are current rows");
                self.evaluators[call].evaluate(places, &self.layout)?.into()
            }
        };
        Ok(values.select(selection))
    }
}
