//! Compares today's JSON with what the release printed.

use serde_json::Value;

/// These fields hold sentences for people, which any release may reword.
const SENTENCES: [&str; 2] = [".attention[].summary", ".mail.reason"];

/// Expects every value of `released` at the same place in `today`, whose objects may have more keys.
#[track_caller]
pub(crate) fn assert_still_there(what: &str, released: &Value, today: &Value) {
    assert!(!released.is_null(), "nothing was recorded for {what}");
    let mut differences = Vec::new();
    compare("", released, today, &mut differences);
    assert!(
        differences.is_empty(),
        "{what} has changed:\n{}",
        differences.join("\n")
    );
}

fn compare(path: &str, released: &Value, today: &Value, differences: &mut Vec<String>) {
    if SENTENCES.iter().any(|field| path.ends_with(field)) {
        return;
    }
    match (released, today) {
        (Value::Object(released), Value::Object(today)) => {
            for (key, value) in released {
                let path = format!("{path}.{key}");
                match today.get(key) {
                    Some(found) => compare(&path, value, found, differences),
                    None => differences.push(format!("{path} was {value}, and is missing")),
                }
            }
        }
        (Value::Array(released), Value::Array(today)) if released.len() == today.len() => {
            for (value, found) in released.iter().zip(today) {
                compare(&format!("{path}[]"), value, found, differences);
            }
        }
        _ if released == today => {}
        _ => differences.push(format!("{path} was {released}, and is {today}")),
    }
}
