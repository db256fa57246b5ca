//! One call of a kernel over a batch, and the adapter that runs a closure on each row that is not NULL.
//!
//! The closure takes a tuple of Rust values, and its types say how the arguments are read and the result is stored.
//! A parameter that may be left out is an `Option`; a result that may be NULL is one too.

use std::any::Any;
use std::borrow::Cow;
use std::cell::{RefCell, RefMut};
use std::convert::Infallible;

use dunlin_vector::{
    Array, Buffer, Data, DataType, Error, Integers, Interval, Lists, Range, Result, Span, Strings,
    StringsBuilder, View, bail,
};

use crate::kernel::arithmetic::{Checked, Limits};
use crate::kernel::{at, operand_row};

/// The most text that one call may produce. It stops a runaway `repeat` or `replace` before memory runs out.
pub const MAX_RESULT_BYTES: usize = 256 << 20;

/// The most list elements that one call may produce, for the same reason.
const MAX_RESULT_ELEMENTS: u64 = 1 << 24;

/// Whatever a step keeps from batch to batch, such as a compiled pattern.
#[derive(Default)]
pub struct State(Option<Box<dyn Any + Send + Sync>>);

impl State {
    pub fn get_or_insert_with<T: Any + Send + Sync>(&mut self, make: impl FnOnce() -> T) -> &mut T {
        self.0.get_or_insert_with(|| Box::new(make())).downcast_mut().expect("a step keeps one type of state")
    }
}

/// What was last compiled from a text, such as a pattern, so that a constant one is compiled once.
pub struct Memo<T>(Option<([String; 2], T)>);

impl<T> Memo<T> {
    #[inline]
    pub fn get(&mut self, text: &str, options: &str, compile: impl FnOnce() -> Result<T>) -> Result<&mut T> {
        if self.0.as_ref().is_none_or(|(known, _)| *known != [text, options]) {
            self.0 = Some(([text.into(), options.into()], compile()?));
        }
        Ok(&mut self.0.as_mut().expect("set above").1)
    }
}

pub struct Call<'a> {
    pub name: &'static str,
    /// Each has `len` rows, or one that stands for all.
    pub arguments: &'a [&'a Array],
    pub types: &'a [DataType],
    pub result_type: &'a DataType,
    pub len: usize,
    /// The rows to compute. The others become NULL whatever the kernel gives, and must not make it fail.
    pub validity: Option<Buffer<bool>>,
    pub state: RefCell<&'a mut State>,
}

impl<'a> Call<'a> {
    #[inline]
    pub fn is_valid(&self, row: usize) -> bool {
        self.validity.as_ref().is_none_or(|validity| validity[row])
    }

    pub fn integers(&self, argument: usize) -> &'a Integers {
        self.arguments[argument].integers()
    }

    /// Whether all arguments, which are integers, can be read as `i64`. In wasm, much else is a library call.
    pub fn fits_64_bits(&self) -> bool {
        self.arguments.iter().all(|argument| argument.integers().range().is_some())
    }

    pub fn floats(&self, argument: usize) -> &'a [f64] {
        self.arguments[argument].floats()
    }

    /// A text argument that is the same in every row.
    pub fn constant_text(&self, argument: usize) -> Option<&'a str> {
        let array = self.arguments.get(argument).filter(|array| array.len() == 1)?;
        Some(<&str>::read(&array.strings(), 0))
    }

    pub fn result_limits(&self) -> Limits {
        self.result_type.integer_bounds().expect("the result is stored as an integer")
    }

    pub fn memo<T: Any + Send + Sync>(&self) -> RefMut<'_, Memo<T>> {
        RefMut::map(self.state.borrow_mut(), |state| state.get_or_insert_with(|| Memo(None)))
    }

    /// The values, unless one that matters did not fit.
    pub fn all_fitting(&self, checked: Checked) -> Result<Array> {
        match checked.fits.and_then(|fits| (0..self.len).find(|&row| !fits[row] && self.is_valid(row))) {
            Some(row) => Err(self.overflow(row)),
            None => Ok(Array::valid(checked.values)),
        }
    }

    /// The error for a row whose result is outside its type.
    #[cold]
    pub fn overflow(&self, row: usize) -> Error {
        let text = |(argument, data_type): (&&Array, &DataType)| {
            crate::text::value_text(&argument.value(operand_row(argument.len(), row)), data_type)
        };
        let arguments: Vec<String> = self.arguments.iter().zip(self.types).map(text).collect();
        let operation = match (&arguments[..], self.name.starts_with(char::is_alphabetic)) {
            ([left, right], false) => format!("{left} {} {right}", self.name),
            _ => format!("{}({})", self.name, arguments.join(", ")),
        };
        dunlin_vector::error!(Conversion, "overflow: {operation} is out of range for {}", self.result_type)
    }

    #[inline]
    fn each_row<A: Argument<'a>, R: Output, E>(
        &self,
        mut function: impl FnMut(usize, A) -> Result<R, E>,
    ) -> Result<Array, E> {
        let (reader, mut column) = (A::reader(self.arguments), R::column(self.len));
        for row in 0..self.len {
            if self.is_valid(row) {
                function(row, A::read(&reader, row))?.push(&mut column)
            } else {
                R::skip(&mut column)
            }
        }
        Ok(R::finish(column))
    }

    #[inline]
    pub fn map<A: Argument<'a>, R: Output>(&self, mut function: impl FnMut(A) -> R) -> Array {
        let Ok(results) = self.each_row::<A, R, Infallible>(|_, arguments| Ok(function(arguments)));
        results
    }

    #[inline]
    pub fn try_map<A: Argument<'a>, R: Output>(
        &self,
        mut function: impl FnMut(A) -> Result<R>,
    ) -> Result<Array> {
        self.each_row(|_, arguments| function(arguments))
    }

    /// Like `try_map`, where `None` means that the result is out of range.
    #[inline]
    pub fn checked_map<A: Argument<'a>, R: Output>(
        &self,
        mut function: impl FnMut(A) -> Option<R>,
    ) -> Result<Array> {
        self.each_row(|row, arguments| function(arguments).ok_or_else(|| self.overflow(row)))
    }

    /// For a result that is a part of the first argument, or empty. Long results share its buffers.
    #[inline]
    pub fn cut<A: Argument<'a>>(&self, mut function: impl FnMut(A) -> &'a str) -> Array {
        let (reader, texts) = (A::reader(self.arguments), self.arguments[0].strings());
        let view = |row| {
            let part = if self.is_valid(row) { function(A::read(&reader, row)).as_bytes() } else { &[] };
            if part.len() <= View::MAX_INLINE {
                return View::new(part, 0, 0);
            }
            let buffer = at(&texts.views, row).buffer;
            View::new(
                part,
                buffer,
                (part.as_ptr().addr() - texts.buffers[buffer as usize].as_ptr().addr()) as u32,
            )
        };
        Array::valid(texts.with_views((0..self.len).map(view).collect::<Vec<_>>()))
    }

    /// For a text result: `function` appends it to the bytes that it is given.
    #[inline]
    pub fn write<A: Argument<'a>>(&self, mut function: impl FnMut(A, &mut Vec<u8>)) -> Array {
        let (reader, mut texts) = (A::reader(self.arguments), StringsBuilder::with_capacity(self.len));
        for row in 0..self.len {
            texts.push_with(|out| self.is_valid(row).then(|| function(A::read(&reader, row), out)));
        }
        Array::valid(texts.finish())
    }

    #[inline]
    pub fn try_write<A: Argument<'a>>(
        &self,
        mut function: impl FnMut(A, &mut Vec<u8>) -> Result<()>,
    ) -> Result<Array> {
        let mut outcome = Ok(());
        let texts = self.write(|arguments, out| {
            if outcome.is_ok() {
                outcome = function(arguments, out).and_then(|()| make_room(out, 0));
            }
        });
        outcome.map(|()| texts)
    }

    /// For a list result: `function` pushes its elements.
    #[inline]
    pub fn try_list<A: Argument<'a>, R: Output>(
        &self,
        mut function: impl FnMut(A, &mut Elements<R>) -> Result<()>,
    ) -> Result<Array> {
        let (reader, mut elements) =
            (A::reader(self.arguments), Elements { column: R::column(self.len), count: 0 });
        let mut spans = Vec::with_capacity(self.len);
        for row in 0..self.len {
            let start = elements.count;
            if self.is_valid(row) {
                function(A::read(&reader, row), &mut elements)?;
            }
            spans.push(Span { start, len: elements.count - start });
        }
        Ok(Array::valid(Lists { spans: spans.into(), elements: R::finish(elements.column).into() }))
    }
}

/// The elements of all the lists that a call has produced.
pub struct Elements<R: Output> {
    column: R::Column,
    count: u32,
}

impl<R: Output> Elements<R> {
    #[inline]
    pub fn push(&mut self, element: R) -> Result<()> {
        element.push(&mut self.column);
        self.count += 1;
        make_room_for_elements(self.count.into())
    }
}

#[inline]
pub fn make_room_for_elements(count: u64) -> Result<()> {
    if count > MAX_RESULT_ELEMENTS {
        bail!(
            Limit,
            "a function would produce more than {MAX_RESULT_ELEMENTS} list elements for one batch of rows"
        );
    }
    Ok(())
}

/// Refuses to let a call's text grow past [`MAX_RESULT_BYTES`].
#[inline]
pub fn make_room(out: &[u8], more: u64) -> Result<()> {
    if more.saturating_add(out.len() as u64) > MAX_RESULT_BYTES as u64 {
        bail!(
            Limit,
            "a function would produce more than {} MB of text for one batch of rows",
            MAX_RESULT_BYTES >> 20
        );
    }
    Ok(())
}

/// A Rust value, or a tuple of them, that is read from arguments.
pub trait Argument<'a>: Sized {
    type Reader;
    fn reader(arguments: &[&'a Array]) -> Self::Reader;
    fn read(reader: &Self::Reader, row: usize) -> Self;
}

macro_rules! arguments {
    ($($type:ty: $reader:ty = |$array:ident| $make:expr, |$values:ident, $row:ident| $read:expr;)*) => {$(
        impl<'a> Argument<'a> for $type {
            type Reader = $reader;

            fn reader(arguments: &[&'a Array]) -> $reader {
                let $array = arguments[0];
                $make
            }

            #[inline(always)]
            fn read($values: &$reader, $row: usize) -> Self {
                $read
            }
        }
    )*};
}

arguments! {
    i32: Cow<'a, [i32]> = |array| array.integers().values(), |values, row| at(values, row);
    i64: Cow<'a, [i64]> = |array| array.integers().values(), |values, row| at(values, row);
    i128: Cow<'a, [i128]> = |array| array.integers().values(), |values, row| at(values, row);
    f64: &'a [f64] = |array| array.floats(), |values, row| at(values, row);
    Interval: &'a [Interval] = |array| array.intervals(), |values, row| at(values, row);
    Span: &'a [Span] = |array| &array.lists().spans, |spans, row| at(spans, row);
    &'a [u8]: &'a Strings = |array| array.strings(), |strings, row| strings.get(operand_row(strings.len(), row));
    &'a str: &'a Strings = |array| array.strings(), |strings, row| as_text(<&[u8]>::read(strings, row));
}

/// Only for the bytes of a VARCHAR that is not NULL.
#[inline(always)]
fn as_text(bytes: &[u8]) -> &str {
    debug_assert!(std::str::from_utf8(bytes).is_ok());
    // SAFETY: every source checks that a VARCHAR is UTF-8, and kernels read `&str` from VARCHAR parameters alone.
    unsafe { std::str::from_utf8_unchecked(bytes) }
}

/// The number of the row, for kernels that read the arguments themselves.
pub struct Row(pub usize);

impl<'a> Argument<'a> for Row {
    type Reader = ();

    fn reader(_: &[&'a Array]) {}

    #[inline(always)]
    fn read((): &(), row: usize) -> Self {
        Row(row)
    }
}

impl<'a, A: Argument<'a>> Argument<'a> for Option<A> {
    type Reader = Option<A::Reader>;

    fn reader(arguments: &[&'a Array]) -> Self::Reader {
        (!arguments.is_empty()).then(|| A::reader(arguments))
    }

    #[inline(always)]
    fn read(reader: &Self::Reader, row: usize) -> Self {
        reader.as_ref().map(|reader| A::read(reader, row))
    }
}

macro_rules! tuples {
    ($(($($name:ident $index:tt),*))*) => {$(
        impl<'a, $($name: Argument<'a>),*> Argument<'a> for ($($name,)*) {
            type Reader = ($($name::Reader,)*);

            fn reader(arguments: &[&'a Array]) -> Self::Reader {
                ($($name::reader(arguments.get($index..).unwrap_or(&[])),)*)
            }

            #[inline(always)]
            fn read(reader: &Self::Reader, row: usize) -> Self {
                ($($name::read(&reader.$index, row),)*)
            }
        }
    )*};
}
tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) );

/// A Rust value that is stored as a row of the result.
pub trait Output {
    type Column;
    fn column(rows: usize) -> Self::Column;
    fn push(self, column: &mut Self::Column);
    /// Fills the slot of a NULL.
    fn skip(column: &mut Self::Column);
    fn finish(column: Self::Column) -> Array;
}

macro_rules! outputs {
    ($($type:ty as $stored:ty => |$values:ident| $finish:expr;)*) => {$(
        impl Output for $type {
            type Column = Vec<$stored>;

            fn column(rows: usize) -> Self::Column {
                Vec::with_capacity(rows)
            }

            #[inline(always)]
            fn push(self, column: &mut Self::Column) {
                column.push(self.into());
            }

            #[inline(always)]
            fn skip(column: &mut Self::Column) {
                // Repeating a value keeps the range tight.
                column.push(column.last().copied().unwrap_or_default());
            }

            #[inline(never)]
            fn finish($values: Self::Column) -> Array {
                Array::valid($finish)
            }
        }
    )*};
}

outputs! {
    bool as i8 => |values| Integers::with_range(values, Range::BOOLEAN);
    i32 as i32 => |values| Integers::new::<i32>(values).narrowed();
    i64 as i64 => |values| Integers::new::<i64>(values).narrowed();
    i128 as i128 => |values| Integers::new::<i128>(values).narrowed();
    f64 as f64 => |values| Data::Float(values.into());
    Interval as Interval => |values| Data::Interval(values.into());
}

impl Output for &str {
    type Column = StringsBuilder;

    fn column(rows: usize) -> StringsBuilder {
        StringsBuilder::with_capacity(rows)
    }

    fn push(self, column: &mut StringsBuilder) {
        column.push(self.as_bytes());
    }

    fn skip(column: &mut StringsBuilder) {
        "".push(column);
    }

    fn finish(column: StringsBuilder) -> Array {
        Array::valid(column.finish())
    }
}

impl<R: Output> Output for Option<R> {
    type Column = (R::Column, Vec<bool>);

    fn column(rows: usize) -> Self::Column {
        (R::column(rows), Vec::with_capacity(rows))
    }

    #[inline(always)]
    fn push(self, (values, validity): &mut Self::Column) {
        validity.push(self.is_some());
        match self {
            Some(value) => value.push(values),
            None => R::skip(values),
        }
    }

    #[inline(always)]
    fn skip(column: &mut Self::Column) {
        None::<R>.push(column);
    }

    fn finish((values, validity): Self::Column) -> Array {
        Array::new(R::finish(values).data, validity.contains(&false).then(|| validity.into()))
    }
}
