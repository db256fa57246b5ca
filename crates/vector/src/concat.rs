//! Copying vectors into the pool, for operators that keep rows.

use std::sync::Arc;

use hashbrown::HashMap;

use crate::appender::{IntegerAppender, width_of};
use crate::{Appender, Array, Data, Integers, Pool, Range, Result, Vector};

impl Vector {
    /// A copy that is charged to `pool` and keeps nothing else alive, apart from a shared dictionary.
    pub fn retained(&self, pool: &Pool) -> Result<Self> {
        Ok(match self {
            Self::Flat(array) => Self::Flat(array.retained(pool)?),
            Self::Constant { .. } => self.clone(),
            Self::Dictionary { codes, entries } => {
                let mut copy = IntegerAppender::new(width_of(codes.range()), codes.len(), pool)?;
                copy.push(codes, codes.len(), pool)?;
                Self::Dictionary { codes: copy.finish(), entries: entries.clone() }
            }
        })
    }

    /// Joins one or more vectors of one type end to end. Dictionaries are kept where that is smaller.
    pub fn concat(parts: &[&Self], pool: &Pool) -> Result<Self> {
        let mut whole = Concatenation::new(parts, pool)?;
        parts.iter().try_for_each(|part| whole.push(part))?;
        Ok(whole.finish())
    }
}

impl Array {
    /// A copy that is charged to `pool` and keeps nothing else alive.
    pub fn retained(&self, pool: &Pool) -> Result<Self> {
        let data = match &self.data {
            Data::String(strings) => Data::String(strings.compacted(pool)?),
            Data::Struct(members) => {
                Data::Struct(members.iter().map(|member| member.retained(pool)).collect::<Result<_>>()?)
            }
            _ => return Self::concat(&[self], pool),
        };
        let validity = self.validity.as_ref().filter(|_| self.null_count() > 0);
        Ok(Self::new(data, validity.map(|validity| pool.copy(validity)).transpose()?))
    }

    /// Joins one or more arrays of one type end to end. Strings go on sharing their buffers.
    pub fn concat(parts: &[&Self], pool: &Pool) -> Result<Self> {
        let mut whole = Appender::new(parts, parts.iter().map(|part| part.len()).sum(), pool)?;
        parts.iter().try_for_each(|part| whole.push(part))?;
        Ok(whole.finish())
    }
}

/// [`Vector::concat`], one part at a time.
pub struct Concatenation<'a>(Form<'a>);

enum Form<'a> {
    Flat(Appender<'a>),
    Dictionary(Recoding<'a>),
}

impl<'a> Concatenation<'a> {
    /// The same `parts` must then be pushed, in order.
    pub fn new(parts: &[&Vector], pool: &'a Pool) -> Result<Self> {
        let len = parts.iter().map(|part| part.len()).sum();
        Ok(Self(match Recoding::new(parts, len, pool)? {
            Some(recoding) => Form::Dictionary(recoding),
            None => {
                Form::Flat(Appender::new(&Vec::from_iter(parts.iter().map(|part| part.base())), len, pool)?)
            }
        }))
    }

    pub fn push(&mut self, part: &Vector) -> Result<()> {
        match &mut self.0 {
            Form::Flat(whole) => whole.push(&part.flat()),
            Form::Dictionary(recoding) => recoding.push(part),
        }
    }

    pub fn finish(self) -> Vector {
        match self.0 {
            Form::Flat(whole) => Vector::Flat(whole.finish()),
            Form::Dictionary(Recoding { codes, entries, .. }) => {
                let entries = match entries {
                    Entries::Shared(only) => only,
                    Entries::Joined(all) => Arc::new(all.finish()),
                };
                Vector::Dictionary { codes: codes.finish(), entries }
            }
        }
    }
}

/// Appends the parts' dictionaries to each other, and shifts the codes.
struct Recoding<'a> {
    codes: IntegerAppender,
    range: Range,
    entries: Entries<'a>,
    /// By each dictionary's address, the code of its first entry, and whether it has been appended.
    first_codes: HashMap<usize, (i32, bool)>,
    pool: &'a Pool,
}

enum Entries<'a> {
    Shared(Arc<Array>),
    Joined(Appender<'a>),
}

impl<'a> Recoding<'a> {
    /// `None` unless all parts are strings with a dictionary, and those have no more entries than there are rows.
    fn new(parts: &[&Vector], len: usize, pool: &'a Pool) -> Result<Option<Self>> {
        if !matches!(parts[0].base().data, Data::String(_)) {
            return Ok(None);
        }
        let (mut dictionaries, mut first_codes, mut entry_count) = (Vec::new(), HashMap::new(), 0);
        for part in parts {
            let (Vector::Dictionary { entries, .. } | Vector::Constant { value: entries, .. }) = part else {
                return Ok(None);
            };
            first_codes.entry(Arc::as_ptr(entries).addr()).or_insert_with(|| {
                dictionaries.push(entries);
                entry_count += entries.len();
                ((entry_count - entries.len()) as i32, false)
            });
        }
        let entries = match dictionaries[..] {
            [only] => Entries::Shared(only.clone()),
            _ if entry_count > len => return Ok(None),
            _ => Entries::Joined(Appender::new(&[parts[0].base()], entry_count, pool)?),
        };
        let range = Range::new(0, entry_count.saturating_sub(1) as i64);
        let codes = IntegerAppender::new(range.width(), len, pool)?;
        Ok(Some(Self { codes, range, entries, first_codes, pool }))
    }

    fn push(&mut self, part: &Vector) -> Result<()> {
        let address = std::ptr::from_ref(part.base()).addr();
        let (first, is_appended) = self.first_codes.get_mut(&address).expect("it is one of the parts");
        if let Entries::Joined(entries) = &mut self.entries
            && !std::mem::replace(is_appended, true)
        {
            entries.push(part.base())?;
        }
        let codes: Vec<i32> = match part {
            Vector::Dictionary { codes, .. } => {
                codes.values::<i32>().iter().map(|code| code + *first).collect()
            }
            _ => vec![*first; part.len()],
        };
        self.codes.push(&Integers::with_range(codes, self.range), 0, self.pool)
    }
}
