//! Builds one array in the pool from parts that come one at a time, so that the caller may pause between them.

use std::sync::Arc;

use hashbrown::HashMap;

use crate::{
    Array, Block, Buffer, Data, Integer, Integers, Interval, Lists, Pool, Range, Result, Span, Strings, View,
    Width, with_width,
};

pub struct Appender<'a> {
    values: Values<'a>,
    /// Made at the first NULL.
    validity: Option<Block<bool>>,
    len: usize,
    capacity: usize,
    pool: &'a Pool,
}

enum Values<'a> {
    Integer(IntegerAppender),
    Float(Block<f64>),
    String(StringAppender),
    Interval(Block<Interval>),
    List(Block<Span>, Box<Appender<'a>>),
    Struct(Vec<Appender<'a>>),
}

impl<'a> Appender<'a> {
    /// Has room for `capacity` rows. The `models`, one or more arrays of the type, tell how wide its values are.
    pub fn new(models: &[&Array], capacity: usize, pool: &'a Pool) -> Result<Self> {
        Self::with(models, capacity, false, pool)
    }

    fn with(models: &[&Array], capacity: usize, copies_text: bool, pool: &'a Pool) -> Result<Self> {
        let values = match &models[0].data {
            Data::Integer(_) => {
                let filled = models.iter().filter(|model| !model.is_empty());
                let width = filled.map(|model| width_of(model.integers().range())).max();
                Values::Integer(IntegerAppender::new(width.unwrap_or(Width::I8), capacity, pool)?)
            }
            Data::Float(_) => Values::Float(Block::with_capacity(pool, capacity)?),
            Data::String(_) => Values::String(StringAppender {
                views: Block::with_capacity(pool, capacity)?,
                buffers: Vec::new(),
                first_buffers: HashMap::new(),
                copies_text,
            }),
            Data::Interval(_) => Values::Interval(Block::with_capacity(pool, capacity)?),
            Data::List(_) => {
                // Models with another number of rows say nothing of the elements, which then grow as they come.
                let are_whole = models.iter().map(|model| model.len()).sum::<usize>() == capacity;
                let spans = models.iter().filter(|_| are_whole).flat_map(|model| model.lists().spans.iter());
                let count = spans.fold(0_usize, |count, span| count.saturating_add(span.len as usize));
                let elements = Vec::from_iter(models.iter().map(|model| &*model.lists().elements));
                let elements = Self::with(&elements, count, true, pool)?;
                Values::List(Block::with_capacity(pool, capacity)?, Box::new(elements))
            }
            Data::Struct(members) => {
                let member = |index: usize| {
                    let models = Vec::from_iter(models.iter().map(|model| &model.members()[index]));
                    Self::with(&models, capacity, copies_text, pool)
                };
                Values::Struct((0..members.len()).map(member).collect::<Result<_>>()?)
            }
        };
        Ok(Self { values, validity: None, len: 0, capacity, pool })
    }

    /// Strings go on sharing their buffers, except within lists.
    pub fn push(&mut self, part: &Array) -> Result<()> {
        match &mut self.values {
            Values::Integer(values) => values.push(part.integers(), self.capacity, self.pool)?,
            Values::Float(values) => values.extend_from_slice(part.floats())?,
            Values::String(values) => values.push(part.strings())?,
            Values::Interval(values) => values.extend_from_slice(part.intervals())?,
            Values::List(spans, elements) => {
                let mut used = Block::new(self.pool);
                for span in part.lists().spans.iter() {
                    spans.push(Span { start: (elements.len + used.len()) as u32, len: span.len })?;
                    used.extend(span.start..span.start + span.len)?;
                }
                elements.push(&part.lists().elements.gather(&used))?;
            }
            Values::Struct(members) => {
                members.iter_mut().zip(part.members().iter()).try_for_each(|(all, part)| all.push(part))?
            }
        }
        if self.validity.is_none() && part.null_count() > 0 {
            let validity = self.validity.insert(Block::with_capacity(self.pool, self.capacity)?);
            validity.resize(self.len, true)?;
        }
        self.len += part.len();
        match (&mut self.validity, &part.validity) {
            (Some(validity), Some(mask)) => validity.extend_from_slice(mask),
            (Some(validity), None) => validity.resize(self.len, true),
            (None, _) => Ok(()),
        }
    }

    pub fn finish(self) -> Array {
        let data = match self.values {
            Values::Integer(values) => Data::Integer(values.finish()),
            Values::Float(values) => Data::Float(values.freeze()),
            Values::String(values) => Data::String(Strings::new(values.views.freeze(), values.buffers)),
            Values::Interval(values) => Data::Interval(values.freeze()),
            Values::List(spans, elements) => {
                Data::List(Lists { spans: spans.freeze(), elements: Arc::new(elements.finish()) })
            }
            Values::Struct(members) => Data::Struct(members.into_iter().map(Self::finish).collect()),
        };
        Array::new(data, self.validity.map(Block::freeze))
    }
}

pub(crate) fn width_of(range: Option<Range>) -> Width {
    range.map_or(Width::I128, Range::width)
}

pub(crate) struct IntegerAppender {
    values: Box<dyn IntegerBlock>,
    width: Width,
    /// As [`Integers::range`], once there is a value.
    range: Option<Option<Range>>,
}

trait IntegerBlock: Send {
    fn append(&mut self, part: &Integers) -> Result<()>;

    fn finish(self: Box<Self>, range: Option<Range>) -> Integers;
}

impl<T: Integer> IntegerBlock for Block<T> {
    fn append(&mut self, part: &Integers) -> Result<()> {
        self.reserve(part.len()).map(|values| T::append(part, values))
    }

    fn finish(self: Box<Self>, range: Option<Range>) -> Integers {
        Integers::with_range(self.freeze(), range)
    }
}

impl IntegerAppender {
    pub fn new(width: Width, capacity: usize, pool: &Pool) -> Result<Self> {
        let values = with_width!(width, |T| Box::new(Block::<T>::with_capacity(pool, capacity)?) as _);
        Ok(Self { values, width, range: None })
    }

    /// A part that is too wide moves the values to a wider block of `capacity`.
    pub fn push(&mut self, part: &Integers, capacity: usize, pool: &Pool) -> Result<()> {
        if part.is_empty() {
            return Ok(());
        }
        if width_of(part.range()) > self.width {
            let narrow = std::mem::replace(self, Self::new(width_of(part.range()), capacity, pool)?);
            self.push(&narrow.finish(), capacity, pool)?;
        }
        self.range = Some(self.range.map_or(part.range(), |all| Some(all?.union(part.range()?))));
        self.values.append(part)
    }

    pub fn finish(self) -> Integers {
        self.values.finish(self.range.unwrap_or(Some(Range::ZERO)))
    }
}

type TextBuffers = Arc<[Buffer<u8>]>;

struct StringAppender {
    views: Block<View>,
    buffers: Vec<Buffer<u8>>,
    /// By the address of a part's list of buffers, which is kept so that no other gets that address: where it starts.
    first_buffers: HashMap<usize, (u32, TextBuffers)>,
    copies_text: bool,
}

impl StringAppender {
    fn push(&mut self, part: &Strings) -> Result<()> {
        let copy = self.copies_text.then(|| part.compacted(self.views.pool())).transpose()?;
        let part = copy.as_ref().unwrap_or(part);
        let &mut (first, _) = self.first_buffers.entry(part.buffers.as_ptr().addr()).or_insert_with(|| {
            self.buffers.extend_from_slice(&part.buffers);
            ((self.buffers.len() - part.buffers.len()) as u32, part.buffers.clone())
        });
        let renumber =
            |view: &View| View { buffer: view.buffer + if view.is_inline() { 0 } else { first }, ..*view };
        self.views.extend(part.views.iter().map(renumber))
    }
}
