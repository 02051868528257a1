//! The syntax of `.npmrc`, which no INI crate gets right: `:` belongs to keys, and a backslash
//! escapes only a few characters.

/// Each `key=value` outside a `[section]`, in order. A bare key is `true`.
pub(super) fn parse<'a>(
    text: &'a str,
    variable: &'a dyn Fn(&str) -> Option<String>,
) -> impl Iterator<Item = (String, String)> + 'a {
    (text.trim_start_matches('\u{feff}').split(['\n', '\r']))
        .map(str::trim)
        .take_while(|line| !(line.starts_with('[') && line.ends_with(']')))
        .map(|line| line.split_once('=').unwrap_or((line, "true")))
        .map(move |(key, value)| {
            (
                expand(&unquote(key), variable),
                expand(&unquote(value), variable),
            )
        })
        .filter(|(key, _)| !key.is_empty())
}

/// The text inside quotes, or else up to a comment.
fn unquote(text: &str) -> String {
    let text = text.trim();
    if let Some(inner) = text
        .strip_prefix('\'')
        .and_then(|rest| rest.split_once('\''))
    {
        return inner.0.to_owned();
    }
    if text.starts_with('"')
        && let Some(Ok(inner)) = serde_json::Deserializer::from_str(text).into_iter().next()
    {
        return inner;
    }
    let mut plain = String::new();
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            ';' | '#' => break,
            '\\' => plain.push(
                characters
                    .next_if(|next| "\\;#".contains(*next))
                    .unwrap_or('\\'),
            ),
            _ => plain.push(character),
        }
    }
    plain.trim_end().to_owned()
}

/// Replaces `${NAME}`, which stays as it is if unset, and `${NAME?}`, which then becomes empty.
pub(super) fn expand(text: &str, variable: &dyn Fn(&str) -> Option<String>) -> String {
    let mut pieces = text.split("${");
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_escaped = expanded.ends_with('\\');
        let replaced = piece
            .split_once('}')
            .filter(|_| !is_escaped)
            .and_then(|(name, rest)| {
                let optional = name.strip_suffix('?');
                let value =
                    variable(optional.unwrap_or(name)).or(optional.map(|_| String::new()))?;
                Some(value + rest)
            });
        if is_escaped {
            expanded.pop();
        }
        expanded.push_str(&replaced.unwrap_or_else(|| format!("${{{piece}")));
    }
    expanded
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(text: &str) -> Vec<(String, String)> {
        parse(text, &|name| (name == "SET").then(|| "value".to_owned())).collect()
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
