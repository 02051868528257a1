//! Takes a few fields out of a JSON object. Nothing else is copied or built, so the content of a
//! large write costs one scan and no memory, however deeply it is nested.

use std::fmt;

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::DecodeError;

/// A field's JSON text, still in the payload.
#[derive(Clone, Copy)]
pub(crate) struct Field<'a>(Option<&'a RawValue>);

/// The fields with these names, in either `snake_case` or `camelCase`.
pub(super) fn pick<'a, const N: usize>(
    object: &'a [u8],
    names: [&str; N],
) -> Result<[Field<'a>; N], DecodeError> {
    serde_json::Deserializer::from_slice(object)
        .deserialize_map(Picker(names))
        .map_err(|_| DecodeError)
}

/// Whether two names differ only in case and underscores.
pub(super) fn is_same_word(one: &str, other: &str) -> bool {
    fn letters(word: &str) -> impl Iterator<Item = u8> {
        let letters = word.bytes().filter(|byte| *byte != b'_');
        letters.map(|byte| byte.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}

impl Field<'_> {
    /// Its value, if that is a string with something in it.
    pub(super) fn text(self) -> Option<String> {
        let mut value = serde_json::Deserializer::from_str(self.0?.get());
        let text = value.deserialize_bytes(LossyText).ok()?;
        (!text.is_empty()).then_some(text)
    }

    pub(super) fn required(self) -> Result<String, DecodeError> {
        self.text().ok_or(DecodeError)
    }

    pub(super) fn is_true(self) -> bool {
        self.0.is_some_and(|value| value.get() == "true")
    }

    pub(super) fn pick<const N: usize>(self, names: [&str; N]) -> Result<[Self; N], DecodeError> {
        pick(self.0.ok_or(DecodeError)?.get().as_bytes(), names)
    }
}

struct Picker<'n, const N: usize>([&'n str; N]);

impl<'a, const N: usize> Visitor<'a> for Picker<'_, N> {
    type Value = [Field<'a>; N];

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut fields = [Field(None); N];
        while let Some(key) = object.next_key::<String>()? {
            match self.0.iter().position(|name| is_same_word(name, &key)) {
                Some(index) => fields[index] = Field(Some(object.next_value()?)),
                None => IgnoredAny = object.next_value()?,
            }
        }
        Ok(fields)
    }
}

/// JavaScript clients send half of a surrogate pair as it is, and that must not blind the guard.
struct LossyText;

impl Visitor<'_> for LossyText {
    type Value = String;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}
