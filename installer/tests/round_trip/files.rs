//! Valid files in every layout, with and without the tables that the entries go in.

use acc_installer::Format;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Map, Value};
use toml_edit::{DocumentMut, Item};

/// A word in values and comments that a test may replace, as a user would.
pub(crate) const EDITABLE: &str = "editable";

type Text = BoxedStrategy<String>;

fn any_of(choices: &'static [&'static str]) -> Text {
    select(choices).prop_map(str::to_owned).boxed()
}

fn joined(parts: Vec<Text>) -> Text {
    parts.prop_map(|parts| parts.concat()).boxed()
}

/// As an editor on any system would save it.
fn saved(text: Text) -> Text {
    (
        any_of(&["", "", "\u{feff}"]),
        text,
        select(&["\n", "\n", "\r\n"][..]),
    )
        .prop_map(|(mark, text, line_break)| mark + &text.replace('\n', line_break))
        .boxed()
}

/// Some of `items`, in any order, between brackets.
fn brackets(pair: [&'static str; 2], items: Vec<Text>, gap: &Text, trailing_comma: bool) -> Text {
    let padded = |item| option::of(joined(vec![gap.clone(), item, gap.clone()]));
    let items: Vec<_> = items.into_iter().map(padded).collect();
    (items.prop_shuffle(), any::<bool>(), gap.clone())
        .prop_map(move |(items, has_comma, gap)| {
            let items: Vec<_> = items.into_iter().flatten().collect();
            let has_comma = has_comma && trailing_comma && !items.is_empty();
            let comma = if has_comma { "," } else { "" };
            format!("{}{}{comma}{gap}{}", pair[0], items.join(","), pair[1])
        })
        .boxed()
}

pub(crate) fn json(has_comments: bool) -> Text {
    const GAPS: &[&str] = &[
        "",
        "",
        "",
        " ",
        "\n",
        "\n  ",
        "\n\t\t",
        " \n\n",
        " // editable, ] \n",
        "/* editable, } */",
        "\n  // \"x\" */\n  ",
        "/*\n*/ ",
    ];
    let gap = any_of(if has_comments { GAPS } else { &GAPS[..8] });
    let scalar = any_of(&[
        "\"editable\"",
        "\"$HOME // \\\" ]\"",
        "\"é\\u00e9\"",
        "1.50",
        "1e3",
        "-0",
        "null",
        "[]",
        "{ }",
    ]);
    let member = |key: &'static [&'static str], value: Text| {
        joined(vec![any_of(key), gap.clone(), any_of(&[":", ": "]), value])
    };
    let object = |members| brackets(["{", "}"], members, &gap, has_comments);
    let array = || brackets(["[", "]"], vec![scalar.clone(); 2], &gap, has_comments);
    let other = || member(&["\"__proto__\"", "\"\""], scalar.clone());
    let a = object(vec![
        member(&["\"list\"", "\"l\\u0069st\""], array()),
        member(&["\"b\""], object(vec![other()])),
        other(),
    ]);
    let root = object(vec![
        member(&["\"a\""], a),
        member(&["\"hooks\""], array()),
        other(),
    ]);
    let root = option::weighted(0.95, root).prop_map(Option::unwrap_or_default);
    saved(joined(vec![gap.clone(), root.boxed(), gap]))
}

pub(crate) fn toml() -> Text {
    let gap = any_of(&["", "", " ", "\n", "\n  ", " # editable, ]\n"]);
    let space = any_of(&["", " "]);
    let end = any_of(&["\n", "\n", " \n", "\n\n", " # editable\n", "\n\n# [a]\n"]);
    let scalar = any_of(&[
        "\"editable\"",
        "'# ]'",
        "30",
        "1.0",
        "0x1F",
        "1979-05-27",
        "\"\"\"\n[a]\n\"\"\"",
        "{ q = 1 }",
    ]);
    let array = brackets(["[", "]"], vec![scalar.clone(); 2], &gap, true);
    let pair =
        |keys, value: &Text| joined(vec![any_of(keys), any_of(&["=", " = "]), value.clone()]);
    let inline = brackets(
        ["{", "}"],
        vec![
            pair(&["list"], &array),
            pair(&["b.k", "k", "c.d"], &scalar),
            pair(&["c.e"], &scalar),
        ],
        &space,
        false,
    );
    let line = |text: Text| joined(vec![space.clone(), text, end.clone()]);
    let top = prop_oneof![
        pair(&["model", "x.y", "a.k", "a . b.k", "x.z"], &scalar),
        pair(&["hooks", "a.list", "\"a\".'list'"], &array),
        pair(&["a"], &inline),
    ];
    let header = any_of(&[
        "[a]",
        "[ a ]",
        "[a.b]",
        "[a.c]",
        "[a.b.c]",
        "[[hooks]]",
        "[x.w]",
        "[a]",
    ]);
    let inner = prop_oneof![
        pair(&["k", "b.k", "future"], &scalar),
        pair(&["list"], &array)
    ];
    let lines = |text: Text| {
        vec(line(text), 0..3)
            .prop_map(|lines| lines.concat())
            .boxed()
    };
    let section = joined(vec![line(header), lines(inner.boxed())]);
    let sections = vec(section, 0..3).prop_map(|sections| sections.concat());
    let file = (
        joined(vec![gap, lines(top.boxed()), sections.boxed()]),
        any::<bool>(),
    )
        .prop_map(|(text, is_cut)| {
            if is_cut {
                text.trim_end().to_owned()
            } else {
                text
            }
        })
        .prop_filter("defines a key twice", |text| {
            text.parse::<DocumentMut>().is_ok()
        });
    saved(file.boxed())
}

pub(crate) fn meaning(format: Format, text: &str) -> Value {
    let text = text.trim_start_matches('\u{feff}');
    if format == Format::Toml {
        return toml_value(text.parse::<DocumentMut>().unwrap().as_item());
    }
    let plain = [
        " // editable, ] ",
        "/* editable, } */",
        "// \"x\" */",
        "/*\n*/",
        "/*\r\n*/",
    ]
    .iter()
    .fold(text.to_owned(), |text, comment| text.replace(comment, ""));
    let mut compact: String = plain.split(['\r', '\n', '\t']).collect();
    while compact.contains(", ") {
        compact = compact.replace(", ", ",");
    }
    if format == Format::Jsonc {
        compact = compact.replace(",]", "]").replace(",}", "}");
    }
    if compact.trim().is_empty() {
        return Map::new().into();
    }
    serde_json::from_str(&compact).unwrap()
}

fn toml_value(item: &Item) -> Value {
    if let Some(table) = item.as_table_like() {
        return table
            .iter()
            .map(|(key, item)| (key, toml_value(item)))
            .collect();
    }
    match item.clone().into_value().unwrap() {
        toml_edit::Value::Array(array) => {
            array.iter().map(|each| toml_value(&each.into())).collect()
        }
        toml_edit::Value::String(string) => string.into_value().into(),
        toml_edit::Value::Integer(integer) => integer.into_value().into(),
        other => other.decorated("", "").to_string().into(),
    }
}
