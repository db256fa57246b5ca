//! Unicode's normal form C. JavaScript hosts have its tables, so only native builds carry them.

pub use forms::{composed, without_marks};

#[cfg(target_arch = "wasm32")]
mod forms {
    use js_sys::{JsString, RegExp};

    thread_local! {
        static MARKS: RegExp = RegExp::new(r"\p{M}", "gu");
    }

    pub fn composed(text: &str) -> String {
        JsString::from(text).normalize("NFC").into()
    }

    pub fn without_marks(text: &str) -> String {
        let apart = JsString::from(text).normalize("NFD");
        MARKS.with(|marks| apart.replace_by_pattern(marks, "")).normalize("NFC").into()
    }
}

#[cfg(not(target_arch = "wasm32"))]
mod forms {
    use unicode_normalization::UnicodeNormalization;
    use unicode_normalization::char::is_combining_mark;

    pub fn composed(text: &str) -> String {
        text.nfc().collect()
    }

    pub fn without_marks(text: &str) -> String {
        text.nfd().filter(|&character| !is_combining_mark(character)).nfc().collect()
    }
}
