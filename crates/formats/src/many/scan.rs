//! The morsels of each file, one file after another.

use std::sync::{Arc, Mutex};

use dunlin_expr::Expr;
use dunlin_expr::source::{Morsel, Opening, Scan, Statistics, Summary, Window};
use dunlin_vector::{Array, DataType, Result, Value, Vector, bail};
use futures_channel::oneshot;

use super::ManyFiles;
use super::adapt::adapt;
use super::schema::seen_type;

/// Where a column's rows come from in one file.
enum Supply {
    /// By its position in the file's own scan.
    Read(usize),
    Adapted {
        position: usize,
        seen: DataType,
        target: DataType,
    },
    /// An array of one row.
    Constant(Arc<Array>),
}

struct Part {
    name: String,
    scan: Arc<dyn Scan>,
    count: Option<usize>,
    supplies: Vec<Supply>,
}

pub struct ManyScan {
    parts: Vec<Arc<Part>>,
    /// The number of each part's first morsel, and then the number of morsels, if every part knows its own.
    firsts: Option<Vec<usize>>,
    is_tentative: bool,
    /// Without `firsts`: the part and its morsel that come after the one opened last, once that is known.
    next: Mutex<Option<oneshot::Receiver<(usize, usize)>>>,
}

impl ManyScan {
    pub fn new(source: &ManyFiles, columns: &[usize]) -> Result<Self> {
        let mut parts = Vec::new();
        for (file, member) in &source.files {
            let Some(member) = member else {
                bail!(Internal, "{} was scanned before its files were open", source.name)
            };
            let (fields, mut own) = (member.file.fields(), Vec::new());
            let supply = |&column: &usize| {
                let target = &source.schema.fields[column];
                let is_target = |index: &usize| {
                    fields.get(*index).is_some_and(|it| it.name.eq_ignore_ascii_case(&target.name))
                };
                let constant = source.constant(*file, column);
                let index = [column]
                    .into_iter()
                    .chain(0..fields.len())
                    .find(is_target)
                    .filter(|_| constant.is_none());
                let Some(index) = index else {
                    let value = constant.cloned().unwrap_or(Value::Null);
                    return Supply::Constant(Arc::new(Array::from_values(&target.data_type, &[value])));
                };
                own.push(index);
                let (position, target) = (own.len() - 1, target.data_type.clone());
                match fields[index].data_type == target {
                    true => Supply::Read(position),
                    false => Supply::Adapted { position, seen: seen_type(&*member.file, index), target },
                }
            };
            let supplies = columns.iter().map(supply).collect();
            let scan = member.source.clone().scan(&own)?;
            parts.push(Arc::new(Part {
                name: member.file.name().to_owned(),
                count: scan.morsel_count(),
                scan,
                supplies,
            }));
        }
        let firsts = parts.iter().try_fold(vec![0], |mut firsts, part| {
            firsts.push(firsts.last()? + part.count?);
            Some(firsts)
        });
        let is_tentative = parts.iter().any(|part| part.scan.is_tentative());
        Ok(Self { parts, firsts, is_tentative, next: Mutex::default() })
    }

    /// A morsel's part, and its number there.
    fn locate(&self, morsel: usize) -> Option<(&Arc<Part>, usize)> {
        let firsts = self.firsts.as_ref()?;
        let index = firsts.partition_point(|&first| first <= morsel) - 1;
        Some((self.parts.get(index)?, morsel - firsts[index]))
    }

    /// A scan of unknown length has no morsel pruned, so each call is for the next one.
    fn open_next(self: Arc<Self>) -> Opening {
        let (sender, receiver) = oneshot::channel();
        let previous = self.next.lock().unwrap().replace(receiver);
        Box::pin(async move {
            let (mut index, mut morsel) = match previous {
                None => (0, 0),
                Some(previous) => previous.await.unwrap_or((self.parts.len(), 0)),
            };
            while let Some(part) = self.parts.get(index) {
                let opened = match part.count {
                    Some(count) if morsel < count => {
                        let opening = part.open(morsel);
                        let _ = sender.send((index, morsel + 1));
                        return opening.await;
                    }
                    Some(_) => None,
                    None => part.open(morsel).await?,
                };
                if opened.is_some() {
                    let _ = sender.send((index, morsel + 1));
                    return Ok(opened);
                }
                (index, morsel) = (index + 1, 0);
            }
            Ok(None)
        })
    }
}

impl Part {
    fn open(self: &Arc<Self>, morsel: usize) -> Opening {
        let (opening, part) = (self.scan.clone().open(morsel), self.clone());
        Box::pin(async { Ok(opening.await?.map(|file| Box::new(PartMorsel { part, file, rows: 0 }) as _)) })
    }
}

impl Scan for ManyScan {
    fn morsel_count(&self) -> Option<usize> {
        self.firsts.as_ref()?.last().copied()
    }

    fn statistics(&self, morsel: usize, column: usize) -> Statistics {
        let Some((part, morsel)) = self.locate(morsel) else { return Statistics::UNKNOWN };
        match &part.supplies[column] {
            Supply::Read(position) => part.scan.statistics(morsel, *position),
            Supply::Adapted { .. } => Statistics::UNKNOWN,
            Supply::Constant(value) => {
                let bounds = value.is_valid(0).then(|| (value.value(0), value.value(0)));
                Statistics { may_have_nulls: bounds.is_none(), may_have_values: bounds.is_some(), bounds }
            }
        }
    }

    fn summary(&self, morsel: usize, column: Option<usize>) -> Option<Summary> {
        let (part, morsel) = self.locate(morsel)?;
        match column.map(|column| &part.supplies[column]) {
            None => part.scan.summary(morsel, None),
            Some(Supply::Read(position)) => part.scan.summary(morsel, Some(*position)),
            Some(_) => None,
        }
    }

    fn restrict(&self, column: usize, condition: &Expr) {
        for part in &self.parts {
            if let Supply::Read(position) = part.supplies[column] {
                part.scan.restrict(position, condition);
            }
        }
    }

    fn open(self: Arc<Self>, morsel: usize) -> Opening {
        match self.locate(morsel) {
            Some((part, morsel)) => part.open(morsel),
            None if self.firsts.is_some() => Box::pin(async { Ok(None) }),
            None => self.open_next(),
        }
    }

    fn is_tentative(&self) -> bool {
        self.is_tentative
    }

    fn bytes_read(&self) -> Option<u64> {
        self.parts.iter().map(|part| part.scan.bytes_read()).sum()
    }

    fn finish(&self) -> Result<()> {
        self.parts.iter().filter(|part| part.scan.is_tentative()).try_for_each(|part| part.scan.finish())
    }
}

struct PartMorsel {
    part: Arc<Part>,
    file: Box<dyn Morsel>,
    /// Of the window.
    rows: usize,
}

impl Morsel for PartMorsel {
    fn advance(&mut self, max_rows: usize) -> Result<Option<Window>> {
        Ok(self.file.advance(max_rows)?.inspect(|window| self.rows = window.rows))
    }

    fn read(&mut self, column: usize, selection: Option<&[u32]>) -> Result<Vector> {
        match &self.part.supplies[column] {
            Supply::Read(position) => self.file.read(*position, selection),
            Supply::Adapted { position, seen, target } => {
                let own = self.file.read(*position, selection)?;
                adapt(&own.flat(), seen, target)
                    .map(Vector::Flat)
                    .map_err(|error| error.within(&self.part.name))
            }
            Supply::Constant(value) => {
                Ok(Vector::Constant { value: value.clone(), len: selection.map_or(self.rows, <[u32]>::len) })
            }
        }
    }
}
