//! A record is read if its format is known, and is refused otherwise.

use std::path::Path;

use acc_platform::record::{Error, Format};
use serde::{Deserialize, Serialize};

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Counter {
    count: u32,
}

fn decode(format: Format, text: &str) -> Result<Counter, Error> {
    format.decode(Path::new("counter.json"), text.as_bytes())
}

#[test]
fn a_record_starts_with_its_format_and_is_read_back() {
    let home = tempfile::tempdir().unwrap();
    for (format, key) in [
        (Format::new(2), "format"),
        (Format::schema_version(2), "schemaVersion"),
    ] {
        let path = home.path().join(key);
        assert_eq!(format.read::<Counter>(&path).unwrap(), None);
        fs_err::write(&path, format.encode(&Counter { count: 7 }).unwrap()).unwrap();
        let expected = format!("{{\n  \"{key}\": 2,\n  \"count\": 7\n}}\n");
        assert_eq!(fs_err::read_to_string(&path).unwrap(), expected);
        assert_eq!(format.read(&path).unwrap(), Some(Counter { count: 7 }));
    }
}

#[test]
fn an_older_format_is_read() {
    let counter = decode(Format::new(2), r#"{"format": 1, "count": 7}"#);
    assert_eq!(counter.unwrap().count, 7);
}

#[test]
fn a_newer_format_is_refused_whatever_else_it_holds() {
    let error = decode(Format::new(2), r#"{"format": 3, "count": "many"}"#).unwrap_err();
    let expected = "`counter.json` has format 3, and this version knows only format 2";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn a_damaged_record_is_refused() {
    for text in [
        "",
        r#"{"format": 1, "cou"#,
        r#"{"format": 1}"#,
        r#"{"count": 7}"#,
    ] {
        let result = decode(Format::new(1), text);
        assert!(matches!(result, Err(Error::Damaged { .. })), "{text}");
    }
}

#[test]
fn only_the_formats_own_key_counts() {
    let both = r#"{"schemaVersion": 1, "format": 9, "count": 7}"#;
    assert_eq!(decode(Format::schema_version(1), both).unwrap().count, 7);
    assert!(decode(Format::new(1), r#"{"schemaVersion": 1, "count": 7}"#).is_err());
}
