//! Parses `.npmrc` as npm does and no INI crate does: `:` belongs to keys, and `\` escapes few characters.

/// Returns each `key=value` before the first `[section]`, in order. A bare key has the value `true`.
/// The function `lookup` returns the value of an environment variable.
pub(super) fn parse(text: &str, lookup: &dyn Fn(&str) -> Option<String>) -> Vec<(String, String)> {
    let mut pairs = Vec::new();
    for line in text.trim_start_matches('\u{feff}').split(['\n', '\r']) {
        let line = line.trim();
        if line.starts_with('[') && line.ends_with(']') {
            break;
        }
        let (key, value) = line.split_once('=').unwrap_or((line, "true"));
        let key = expand(&unquote(key), lookup);
        if !key.is_empty() {
            pairs.push((key, expand(&unquote(value), lookup)));
        }
    }
    pairs
}

/// Returns the text inside quotes, or else the text up to a comment.
fn unquote(text: &str) -> String {
    let text = text.trim();
    if let Some(rest) = text.strip_prefix('\'')
        && let Some((inner, _)) = rest.split_once('\'')
    {
        return inner.to_owned();
    }
    if text.starts_with('"')
        && let Some(Ok(inner)) = serde_json::Deserializer::from_str(text).into_iter().next()
    {
        return inner;
    }
    let mut plain = String::new();
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match (character, characters.peek()) {
            (';' | '#', _) => break,
            ('\\', Some('\\' | ';' | '#')) => plain.extend(characters.next()),
            _ => plain.push(character),
        }
    }
    plain.trim_end().to_owned()
}

/// Expands `${NAME}` and `${NAME?}`. If the variable is unset, the first stays and the second is removed.
pub(super) fn expand(text: &str, lookup: &dyn Fn(&str) -> Option<String>) -> String {
    let mut pieces = text.split("${");
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        if expanded.ends_with('\\') {
            expanded.pop();
        } else if let Some((name, rest)) = piece.split_once('}') {
            let value = match name.strip_suffix('?') {
                Some(name) => Some(lookup(name).unwrap_or_default()),
                None => lookup(name),
            };
            if let Some(value) = value {
                expanded.extend([&value, rest]);
                continue;
            }
        }
        expanded.extend(["${", piece]);
    }
    expanded
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(text: &str) -> Vec<(String, String)> {
        parse(text, &|name| (name == "SET").then(|| "value".to_owned()))
    }

    #[test]
    fn lines_read_as_they_do_for_npm() {
        for (line, key, value) in [
            (
                "//host:8/a/:_authToken=x=y==",
                "//host:8/a/:_authToken",
                "x=y==",
            ),
            (
                "\u{feff}  @scope:registry = url ; why\r",
                "@scope:registry",
                "url",
            ),
            ("key=\"a;#\\n\" # why", "key", "a;#\n"),
            ("key='a \"b\"'", "key", "a \"b\""),
            (r"key=C:\dir\;\#\\", "key", r"C:\dir;#\"),
            ("bare", "bare", "true"),
            ("ca[]=one", "ca[]", "one"),
            (
                "${SET}=${SET}/${UNSET}/${UNSET?}/${SET?}",
                "value",
                "value/${UNSET}//value",
            ),
            (r"key=\${SET} ${", "key", "${SET} ${"),
        ] {
            assert_eq!(pairs(line), [(key.to_owned(), value.to_owned())], "{line}");
        }
    }

    #[test]
    fn comments_and_sections_set_nothing() {
        assert_eq!(pairs("; a=b\n\n# c=d\n[section]\nregistry=x"), []);
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..Default::default()
        })]

        #[test]
        fn any_quoted_value_survives(value in "[^$]{0,40}", noise in r#"[\[\]=;#"'\\${}? aé]{0,40}"#) {
            let text = format!("key={}\n{noise}", serde_json::to_string(&value).unwrap());
            assert_eq!(pairs(&text)[0], ("key".to_owned(), value));
        }
    }
}
