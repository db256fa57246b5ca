//! A pull parser that checks what it passes over, allocates nothing and does not recurse.

use dunlin_vector::{Error, Result, error};
use wide::u8x16;

use crate::text::append;

/// The open brackets of a value are the bits of one word. This also bounds whatever recurses over a document.
pub const MAX_DEPTH: u32 = u128::BITS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

/// The text between a string's quotes, whose escapes have been checked.
#[derive(Clone, Copy, Default)]
pub struct Quoted<'a> {
    pub raw: &'a [u8],
    pub has_escapes: bool,
}

impl<'a> Quoted<'a> {
    pub fn append_to(self, out: &mut Vec<u8>) {
        let mut rest = self.raw;
        while let Some(at) = self.has_escapes.then(|| memchr::memchr(b'\\', rest)).flatten() {
            let (character, len) = escape(&rest[at..]).expect("checked when it was read");
            append(out, &rest[..at]);
            append(out, character.encode_utf8(&mut [0; 4]).as_bytes());
            rest = &rest[at + len..];
        }
        append(out, rest);
    }

    /// The string's value. Only one with escapes is copied to `scratch`.
    #[inline]
    pub fn text<'s>(self, scratch: &'s mut Vec<u8>) -> &'s [u8]
    where
        'a: 's,
    {
        if !self.has_escapes {
            return self.raw;
        }
        scratch.clear();
        self.append_to(scratch);
        scratch
    }

    #[inline]
    pub fn is(self, text: &[u8]) -> bool {
        match self.has_escapes {
            false => self.raw == text,
            true => self.text(&mut Vec::new()) == text,
        }
    }
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &[u8]) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)?))
    };
    let character = match *text.get(1)? {
        byte @ (b'"' | b'\\' | b'/') => byte.into(),
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        _ => {
            let high = unit(0)?;
            if !(0xd800..0xdc00).contains(&high) {
                return Some((char::from_u32(high)?, 6));
            }
            let low = unit(6).filter(|low| (0xdc00..0xe000).contains(low))?;
            return Some((char::from_u32(0x10000 + ((high - 0xd800) << 10) + low - 0xdc00)?, 12));
        }
    };
    Some((character, 2))
}

/// How many bytes from `start` on are neither a quote, a backslash nor a control character.
#[inline(always)]
pub(super) fn plain_prefix(text: &[u8], start: usize) -> usize {
    let specials = |chunk: &[u8; 16]| {
        let bytes = u8x16::from(*chunk);
        let is_control = bytes.min(u8x16::splat(0x1f)).simd_eq(bytes);
        (bytes.simd_eq(u8x16::splat(b'"')) | bytes.simd_eq(u8x16::splat(b'\\')) | is_control).to_bitmask()
    };
    let mut at = start;
    while let Some(chunk) = text[at..].first_chunk() {
        match specials(chunk) {
            0 => at += 16,
            mask => return at - start + mask.trailing_zeros() as usize,
        }
    }
    let left = text.len() - at;
    at - start
        + match text.last_chunk() {
            Some(chunk) => ((specials(chunk) | 1 << 16) >> (16 - left)).trailing_zeros() as usize,
            None => text[at..].iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)).count(),
        }
}

#[inline(never)]
fn after_space(text: &[u8], at: usize) -> usize {
    at + text[at..].iter().take_while(|byte| matches!(byte, b' ' | b'\n' | b'\r' | b'\t')).count()
}

/// Each method gives `None` at a mistake in the text, which [`Reader::error`] then describes.
#[derive(Clone)]
pub struct Reader<'a> {
    text: &'a [u8],
    at: usize,
    is_too_deep: bool,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0, is_too_deep: false }
    }

    /// How many bytes have been read.
    pub fn at(&self) -> usize {
        self.at
    }

    /// The next byte that is not white space, or 0 at the end.
    #[inline(always)]
    pub fn next_byte(&mut self) -> u8 {
        match self.text.get(self.at) {
            Some(&byte) if byte > b' ' => byte,
            _ => {
                self.at = after_space(self.text, self.at);
                self.text.get(self.at).copied().unwrap_or(0)
            }
        }
    }

    #[inline(always)]
    pub fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.text.get(self.at) == Some(&byte) || self.next_byte() == byte;
        // A branch, so that the next load need not wait for this one.
        if is_next {
            self.at += 1;
        }
        is_next
    }

    pub fn is_at_end(&mut self) -> bool {
        self.next_byte();
        self.at == self.text.len()
    }

    /// Reads a whole value, and gives its text.
    pub fn value(&mut self) -> Option<&'a [u8]> {
        // A copy stays in registers.
        let mut reader = self.clone();
        let value = reader.whole_value();
        *self = reader;
        value
    }

    #[inline(always)]
    fn whole_value(&mut self) -> Option<&'a [u8]> {
        self.next_byte();
        let start = self.at;
        // A bit for each open bracket, set for an object.
        let (mut objects, mut depth) = (0_u128, 0);
        loop {
            let mut is_first = false;
            match self.next_byte() {
                b'"' => _ = self.string()?,
                bracket @ (b'[' | b'{') => {
                    self.is_too_deep = depth == MAX_DEPTH;
                    (!self.is_too_deep).then_some(())?;
                    self.at += 1;
                    (objects, depth, is_first) =
                        (objects << 1 | u128::from(bracket == b'{'), depth + 1, true);
                }
                _ => self.word_or_number()?,
            }
            loop {
                if depth == 0 {
                    return Some(&self.text[start..self.at]);
                }
                let has_more = match objects & 1 {
                    1 => self.next_member(is_first)?.is_some(),
                    _ => self.next_element(is_first)?,
                };
                if has_more {
                    break;
                }
                (objects, depth, is_first) = (objects >> 1, depth - 1, false);
            }
        }
    }

    /// After `[` or an element: steps to the next element, or past the end of the array.
    #[inline(always)]
    pub fn next_element(&mut self, is_first: bool) -> Option<bool> {
        self.next_item(is_first, b']')
    }

    /// After `{` or a member's value: reads the next key and its colon, or steps past the end of the object.
    #[inline(always)]
    pub fn next_member(&mut self, is_first: bool) -> Option<Option<Quoted<'a>>> {
        if !self.next_item(is_first, b'}')? {
            return Some(None);
        }
        let key = self.string()?;
        self.eat(b':').then_some(Some(key))
    }

    #[inline(always)]
    fn next_item(&mut self, is_first: bool, close: u8) -> Option<bool> {
        if is_first || self.eat(b',') { Some(!self.eat(close)) } else { self.eat(close).then_some(false) }
    }

    #[inline(always)]
    pub fn string(&mut self) -> Option<Quoted<'a>> {
        self.eat(b'"').then_some(())?;
        let (start, mut has_escapes) = (self.at, false);
        loop {
            self.at += plain_prefix(self.text, self.at);
            match self.text.get(self.at)? {
                b'"' => break,
                b'\\' => self.at += escape(&self.text[self.at..])?.1,
                _ => return None,
            }
            has_escapes = true;
        }
        self.at += 1;
        Some(Quoted { raw: &self.text[start..self.at - 1], has_escapes })
    }

    #[inline(always)]
    fn word_or_number(&mut self) -> Option<()> {
        let rest = &self.text[self.at..];
        let digits = |from: usize| {
            let count = rest[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            (count > 0).then_some(from + count)
        };
        let sign = usize::from(rest.first() == Some(&b'-'));
        self.at += match rest {
            [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => 4,
            [b'f', b'a', b'l', b's', b'e', ..] => 5,
            _ if !rest.get(sign)?.is_ascii_digit() => sign + non_finite_length(&rest[sign..])?,
            _ => {
                let mut end = if rest[sign] == b'0' { sign + 1 } else { digits(sign)? };
                if rest.get(end) == Some(&b'.') {
                    end = digits(end + 1)?;
                }
                if matches!(rest.get(end), Some(b'e' | b'E')) {
                    end = digits(end + 1 + usize::from(matches!(rest.get(end + 1), Some(b'+' | b'-'))))?;
                }
                end
            }
        };
        Some(())
    }

    #[cold]
    pub fn error(&self) -> Error {
        /// Bytes of the text to show on each side of a mistake.
        const CONTEXT: usize = 30;
        if self.is_too_deep {
            return error!(Limit, "JSON nests deeper than the limit of {MAX_DEPTH} levels");
        }
        let near = &self.text[self.at.saturating_sub(CONTEXT)..self.text.len().min(self.at + CONTEXT)];
        let problem = if self.at < self.text.len() { "unexpected character" } else { "the text ends early" };
        error!(
            Conversion,
            "malformed JSON at byte {}: {problem}, in '{}'",
            self.at,
            String::from_utf8_lossy(near)
        )
    }
}

#[cold]
fn non_finite_length(text: &[u8]) -> Option<usize> {
    let starts =
        |word: &&str| text.get(..word.len()).is_some_and(|head| head.eq_ignore_ascii_case(word.as_bytes()));
    ["infinity", "inf", "nan"].into_iter().find(starts).map(str::len)
}

/// The one value that `text` holds, without the space around it.
pub fn validate(text: &[u8]) -> Result<&[u8]> {
    let mut reader = Reader::new(text);
    reader.value().filter(|_| reader.is_at_end()).ok_or_else(|| reader.error())
}

/// The kind of a value that has been read. No text at all counts as null.
#[inline]
pub fn kind_of(value: &[u8]) -> Kind {
    match value {
        [] | [b'n', b'u', ..] => Kind::Null,
        [b't' | b'f', ..] => Kind::Boolean,
        [b'"', ..] => Kind::String,
        [b'[', ..] => Kind::Array,
        [b'{', ..] => Kind::Object,
        _ => Kind::Number,
    }
}

/// The members of an object that has been read, or the elements of an array under empty keys.
pub fn children(value: &[u8]) -> impl Iterator<Item = (Quoted<'_>, &[u8])> {
    let (mut reader, mut is_first) = (Reader::new(value), true);
    let is_object = reader.eat(b'{');
    let is_container = is_object || reader.eat(b'[');
    std::iter::from_fn(move || {
        let is_first = std::mem::take(&mut is_first);
        let key = match is_object {
            true => reader.next_member(is_first)??,
            false => (is_container && reader.next_element(is_first)?).then(Quoted::default)?,
        };
        Some((key, reader.value()?))
    })
    .fuse()
}
